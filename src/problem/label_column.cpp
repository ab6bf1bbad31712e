#include "problem/label_column.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "data/labels.h"
#include "problem/confusion.h"
#include "property/model_facts.h"
#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

/// The model is asked about so many rows, and needs the fewest to prove anything.
constexpr std::int64_t kMostAskedRows = 256;
constexpr std::int64_t kFewestAskedRows = 16;
constexpr size_t kMostCandidates = 8;

std::string number_of_field(size_t field) {
  return fmt::format("#{}", field + 1);
}

/// The share of the variance of `targets` that `values` account for: as they are, or after any rising line.
double explained(const std::vector<double>& values, const std::vector<double>& targets, bool as_they_are) {
  const auto count = static_cast<double>(values.size());
  const double mean_value = std::reduce(values.begin(), values.end()) / count;
  const double mean_target = std::reduce(targets.begin(), targets.end()) / count;
  double errors = 0;
  double of_values = 0;
  double of_targets = 0;
  double shared = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    errors += (values[i] - targets[i]) * (values[i] - targets[i]);
    of_values += (values[i] - mean_value) * (values[i] - mean_value);
    of_targets += (targets[i] - mean_target) * (targets[i] - mean_target);
    shared += (values[i] - mean_value) * (targets[i] - mean_target);
  }
  const double share =
      as_they_are ? 1 - errors / of_targets : shared * std::abs(shared) / (of_values * of_targets);
  return share > 0 ? share : 0;  // which NaN is not
}

class LabelFinder {
 public:
  LabelFinder(const Plan& plan, const CsvTable& table, const DataListing& data)
      : plan_(plan),
        table_(table),
        data_(data),
        inputs_(columns_of(data.model->model())),
        rules_(parse_rules(plan.region.columns)),
        of_classes_(data.property().reads_classes(data.recipe.terms)) {
    try {
      for (const Tensor& output : example_of(*data.model, {}).outputs)
        classes_ = std::max(classes_, element_count(output.shape));
    } catch (const InputError&) {  // it may refuse a made-up sample
      for (const Output& output : data.network().outputs)
        classes_ = std::max(classes_, output.size.value_or(0));
      classes_ = std::max(classes_, std::ssize(data.network().file.classes));
    }
  }

  [[nodiscard]] std::string find() const {
    const auto [named, others] = TableOffer::of(table_, inputs_, rules_);
    const bool wants_labels = data_.property().keeps_label() && plan_.source.labels.empty();
    if (others.empty() || (!named.empty() && !wants_labels)) return TableLayout::kNoLabels;
    const std::vector<size_t> called = called_labels(others, /*are_spare=*/!named.empty());
    if (named.empty() && others.size() == inputs_.size() && !called.empty() && name_of(called[0]) != "y") {
      reject(table_.file(),
             "without {} it has too few columns for the model's {}; if that is an input, give --label-column "
             "none",
             table_.title_of(called[0]), count_of(std::ssize(inputs_), "input"));
    }
    if (named.empty() && others.size() <= inputs_.size()) return TableLayout::kNoLabels;
    const bool has_one_spare = named.empty() && others.size() == inputs_.size() + 1;
    if (called.size() == 1 && !(has_one_spare && is_common(called[0]))) return number_of_field(called[0]);
    if (named.empty() && !has_one_spare) return TableLayout::kNoLabels;
    std::vector<size_t> candidates = named.empty() ? std::vector{others.front(), others.back()} : others;
    const bool may_be_either =
        std::ranges::all_of(candidates, [&](size_t field) { return may_be_outcome(field); });
    if (of_classes_) keep_those_with_classes(candidates);
    // The reading is checked against those labels, or they are refused with their own cause.
    if (wants_labels && candidates.size() == 1) return number_of_field(candidates[0]);
    if (wants_labels && candidates.empty() && !holds_ids(others.back()))
      return number_of_field(called.empty() ? others.back() : called[0]);
    if (of_classes_ && candidates.size() == 1 && !may_be_either && table_.rows() < kFewestAskedRows)
      return number_of_field(candidates[0]);
    if (const std::optional<size_t> field = followed_by_model(candidates)) return number_of_field(*field);
    if (called.size() == 1 && (of_classes_ ? candidates == called : !has_field("x")))
      return number_of_field(called[0]);
    if (named.empty()) {
      reject(table_.file(),
             "it has one column more than the model has inputs, and it is not clear which; name that with "
             "--label-column, as in --label-column {}, or leave it out with --column NAME=skip",
             table_.title_of(others.back()));
    }
    std::vector<std::string> titles;
    titles.reserve(others.size());
    for (const size_t field : others) titles.push_back(table_.title_of(field));
    reject(table_.file(),
           "it is not clear which column has the labels; give --label-column with one of {} and none",
           listed(std::move(titles), kMostCandidates));
  }

 private:
  [[nodiscard]] std::string name_of(size_t field) const { return simplified(table_.fields()[field].name); }
  [[nodiscard]] bool has_field(const char* name) const {
    return std::ranges::any_of(table_.fields(),
                               [&](const CsvTable::Field& field) { return simplified(field.name) == name; });
  }
  /// Whether inputs have its name too.
  [[nodiscard]] bool is_common(size_t field) const {
    return name_of(field) == "class" || name_of(field) == "y";
  }

  /// Among inputs, a common name counts only at an end.
  [[nodiscard]] std::vector<size_t> called_labels(const std::vector<size_t>& fields, bool are_spare) const {
    std::vector<size_t> called = fields;
    std::erase_if(called, [&](size_t field) {
      return !is_called_label(name_of(field)) ||
             (is_common(field) && !are_spare && field != fields.front() && field != fields.back());
    });
    return called;
  }

  /// Whether it has few enough values for classes, however those are numbered.
  [[nodiscard]] bool may_be_outcome(size_t field) const {
    const CsvTable::Field& own = table_.fields()[field];
    return own.is_text() ||
           (own.spread.is_whole && own.spread.high - own.spread.low <= static_cast<double>(classes_));
  }

  [[nodiscard]] bool holds_ids(size_t field) const {
    const CsvTable::Field& own = table_.fields()[field];
    return !own.is_text() && own.spread.is_whole &&
           own.spread.high - own.spread.low + 1 == static_cast<double>(table_.rows());
  }

  /// By row; none unless all are classes of the model.
  [[nodiscard]] std::vector<Sample> classes_in(size_t field) const {
    if (!may_be_outcome(field) && data_.network().file.classes.empty()) return {};
    std::vector<std::string> own = data_.network().file.classes;
    if (own.empty() && table_.fields()[field].spread.low == -1) own = {"-1", "1"};
    Dataset dataset{.samples = std::vector<Sample>(table_.rows())};
    try {
      set_labels(table_.cells_of(field), dataset);
      number_labels(dataset, classes_, own, data_.given_classes, "");
    } catch (const InputError&) {
      return {};
    }
    return dataset.samples;
  }

  /// One that is the same in all rows stays only if there is no other.
  void keep_those_with_classes(std::vector<size_t>& fields) const {
    std::erase_if(fields, [&](size_t field) { return !table_.fields()[field].spread.is_whole; });
    if (fields.size() > 4 * kMostCandidates) return;
    std::erase_if(fields, [&](size_t field) { return classes_in(field).empty(); });
    const auto is_constant = [&](size_t field) {
      return table_.fields()[field].spread.low == table_.fields()[field].spread.high;
    };
    if (!std::ranges::all_of(fields, is_constant)) std::erase_if(fields, is_constant);
  }

  /// The one that the model's answers follow, if they follow no other half as well.
  [[nodiscard]] std::optional<size_t> followed_by_model(const std::vector<size_t>& fields) const {
    constexpr double kLeastFit = 0.25;
    if (fields.empty() || fields.size() > kMostCandidates || table_.rows() < kFewestAskedRows)
      return std::nullopt;
    std::vector<std::pair<double, size_t>> fits = {{0, 0}};
    for (const size_t field : fields) {
      try {
        fits.emplace_back(fit_of(field), field);
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the other columns are then no inputs
      }
    }
    std::ranges::sort(fits, std::greater());
    return fits[0].first >= kLeastFit && fits[1].first < fits[0].first / 2 ? std::optional(fits[0].second)
                                                                           : std::nullopt;
  }

  /// From 0 to 1: how well the model predicts a field from the others.
  [[nodiscard]] double fit_of(size_t field) const {
    const Model& model = data_.model->model();
    const Recipe& recipe = data_.recipe;
    const TableColumns open(table_, TableLayout::of(table_, inputs_, rules_, number_of_field(field)), inputs_,
                            {.strings = model.strings});
    const InputSpace space({.channels_last = recipe.channels_last}, inputs_.size(), recipe.mean,
                           recipe.deviation);
    const bool gives_class = of_classes_ || data_.network().outputs.at(0).is_sigmoid;
    const std::vector<Sample> labels = classes_in(field);
    Confusion confusion;
    std::vector<double> values;
    std::vector<double> targets;
    const std::int64_t count = std::min(table_.rows(), kMostAskedRows);
    for (std::int64_t turn = 0; turn < count; ++turn) {
      const std::int64_t row = turn * table_.rows() / count;
      Answer answer;
      try {
        answer =
            data_.model->answer_at(space.normalized(open.values(open.cells(row), row, model.takes_gaps())));
      } catch (const ModelTooSlow&) {
        throw;
      } catch (const InputError&) {
        continue;
      }
      const std::vector<double> scores = answer.outputs.at(0).values();
      const CsvTable::Cells cells = table_.cells(row);
      const std::optional<double> number =
          field < cells.size() ? table_.fields()[field].number(cells[field]) : std::nullopt;
      if (!labels.empty() && (answer.label || scores.size() > 1)) {
        confusion.add(labels[row].label,
                      answer.label.value_or(std::ranges::max_element(scores) - scores.begin()));
      } else if (scores.size() == 1 && (gives_class ? !labels.empty() : number.has_value())) {
        values.push_back(scores[0]);
        targets.push_back(gives_class ? static_cast<double>(labels[row].label) : number.value_or(0));
      }
    }
    return values.empty() ? confusion.skill(classes_)
                          : explained(values, targets, /*as_they_are=*/!gives_class);
  }

  const Plan& plan_;
  const CsvTable& table_;
  const DataListing& data_;
  Columns inputs_;
  std::vector<ColumnRule> rules_;
  bool of_classes_;
  std::int64_t classes_ = 2;
};

}  // namespace

std::string find_label_column(const Plan& plan, const CsvTable& table, const DataListing& data) {
  return LabelFinder(plan, table, data).find();
}

}  // namespace harrow
