#include "problem/data_rows.h"

#include <algorithm>
#include <optional>

#include "data/frame.h"
#include "data/labels.h"
#include "data/palette.h"
#include "problem/data_listing.h"
#include "problem/input_cache.h"
#include "problem/spec_maker.h"
#include "spec/expected.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/text.h"

namespace harrow {
namespace {

using Source = Recipe::Source;

Property property_of(const Options& options) {
  Property property{
      options.at_least,   options.at_most,           options.tolerance,           options.increasing,
      options.decreasing, options.protected_columns, !options.agrees_with.empty()};
  for (const std::int64_t element : Selection::parse(options.elements, 0).numbers)
    property.elements.push_back(static_cast<std::uint32_t>(std::min<std::int64_t>(element, UINT32_MAX)));
  return property;
}

Recipe recipe_of(const Options& options) {
  return {.range = options.range,
          .epsilon = options.epsilon.value_or(0),
          .resize = options.resize.value_or(0),
          .cubic = options.interpolation == "bicubic",
          .norm = norm_named(options.norm),
          .columns = options.columns,
          .property = property_of(options)};
}

/// Decides what the rows ask of the model's outputs, and makes one for each sample.
class RowMaker {
 public:
  explicit RowMaker(const Options& options)
      : options_(options),
        cache_(options),
        file_(cache_.read_onnx(options.model)),
        data_(list_data(options, file_, cache_.wiring(), recipe_of(options))) {}

  Rows make() && {
    check_not_inverted(file_);
    if (data_.recipe.property.agrees) check_not_inverted(cache_.read_onnx(options_.agrees_with));
    choose_scores();
    settle_values();
    settle_classes();
    check_columns();
    add_rows();
    rows_.notes = std::move(data_.notes);
    return std::move(rows_);
  }

 private:
  /// Without `--outputs`, the first tensor of scores; or a later one, if only that has a score for each
  /// label.
  void choose_scores() {
    const std::vector<Tensor> tensors = data_.model->outputs(data_.first_sample);
    scores_ = data_.model->network().outputs;
    data_.recipe.classes = std::ssize(flatten(tensors));
    if (!options_.outputs.empty()) return;
    std::int64_t labels = std::ssize(data_.dataset.label_names);
    for (const Sample& sample : data_.dataset.samples)
      labels = std::max(labels, data_.dataset.has_labels ? sample.label + 1 : 0);
    const auto merit = [&](const Tensor& tensor) {
      const std::int64_t size = element_count(tensor.shape);
      return std::pair(is_real(tensor.type) || size > 1, std::max<std::int64_t>(size, 2) == labels);
    };
    const auto best = std::ranges::max_element(tensors, {}, merit);
    scores_ = {scores_[best - tensors.begin()]};
    data_.recipe.classes = element_count(best->shape);
    if (plain_network(file_, data_.inputs, data_.recipe.classes, cache_.wiring()).outputs[0].name !=
            scores_[0].name ||
        data_.recipe.classes == 0)
      reject(options_.model.string(),
             "it is not clear which of its outputs has the scores; name it with --outputs");
  }

  void check_not_inverted(const OnnxFile& file) const {
    if (!options_.outputs.empty() || std::ranges::none_of(file.outputs, &Output::is_inverted)) return;
    reject(file.path.string(),
           "ONNX Runtime gives a two-class SVC's scores under each other's labels; fit it with "
           "probability=True");
  }

  void settle_values() {
    const bool takes_whole =
        data_.is_whole && data_.recipe.source != Source::kTable && data_.recipe.source != Source::kBox;
    if (data_.recipe.range.empty() && (data_.dataset.bytes || data_.dataset.unit))
      data_.recipe.range = {0, data_.dataset.bytes && takes_whole ? Palette::kWhite : 1.0};
    if (data_.recipe.norm == Norm::kL0 && data_.recipe.range.empty() && data_.recipe.source != Source::kTable)
      reject("--norm l0", "a value that changes may go anywhere in its range, so give that with --range");
    if (takes_whole && options_.deviation.empty() && options_.epsilon < 1 && options_.epsilon) {
      reject("--epsilon",
             "the model takes whole numbers, which {} cannot change; give it in those, such as 8",
             data_.recipe.epsilon);
    }
    data_.recipe.mean =
        for_channels(options_.mean, 0, "--mean", data_.recipe.shape, data_.recipe.channels_last);
    data_.recipe.deviation =
        for_channels(options_.deviation, 1, "--std", data_.recipe.shape, data_.recipe.channels_last);
  }

  void settle_classes() {
    Property& property = data_.recipe.property;
    if (!property.elements.empty() && property.elements.back() >= data_.recipe.classes)
      reject("--elements", "the model has only {}, counted from 0", count_of(data_.recipe.classes, "output"));
    if (property.is_monotonicity() && property.elements.empty() && data_.recipe.classes > 1) {
      if (data_.recipe.classes > 2)
        reject("--elements", "the model has {} outputs; say which must be monotonic, counted from 0",
               data_.recipe.classes);
      property.elements = {1};
      data_.note(options_.model,
                 "the second of its two outputs is to be monotonic; --elements chooses another");
    }
    if (property.is_of_classes() && data_.recipe.classes == 1) settle_cutoff();
    const std::vector<std::string> given =
        options_.classes.empty() ? std::vector<std::string>() : read_names(options_.classes);
    const std::int64_t classes = std::max<std::int64_t>(data_.recipe.classes, 2);
    if (!options_.classes.empty() && std::ssize(given) < classes) {
      reject(options_.classes.string(), "it has {}, but the model scores {} classes; give one a line",
             count_of(std::ssize(given), "name"), classes);
    }
    rows_.classes = number_labels(data_.dataset, classes, file_.classes, given, options_.data);
    if (!data_.dataset.array.empty() && !data_.dataset.label_names.empty() &&
        rows_.classes == data_.dataset.label_names && rows_.classes != file_.classes)
      data_.note(options_.data,
                 "its labels are numbered in sorted order, from {}; --classes gives the model's",
                 excerpt(rows_.classes[0]));
    if (!given.empty()) rows_.classes = given;
    if (property.is_robustness() && !data_.dataset.has_labels)
      data_.note(options_.data,
                 "it has no labels, so the model's own answer for each sample is taken as right");
  }

  void settle_cutoff() {
    constexpr double kHalf = 0.5;
    const bool is_sigmoid = scores_.at(0).is_sigmoid || !scores_[0].has_scores();
    data_.recipe.cutoff = options_.cutoff.value_or(is_sigmoid ? kHalf : 0);
    if (options_.cutoff) return;
    if (!scores_[0].is_sigmoid && !data_.dataset.has_labels) {
      reject(options_.model.string(),
             "it has one output and no sigmoid; for a classifier, give the --cutoff above which class 1 "
             "lies; {}",
             kForRegression);
    }
    data_.note(options_.model, "its one output is taken for class 1 above {}; --cutoff changes that",
               data_.recipe.cutoff);
  }

  /// What would fail in every row is refused before the run begins.
  void check_columns() {
    if (data_.recipe.source != Source::kTable && needs_columns(data_.recipe))
      data_.columns = plain_columns(data_.recipe, *data_.model);
    if (data_.recipe.source == Source::kBox) whole_region(data_.recipe, data_.columns);
    for (const auto& [flag, names] : {std::pair("--increasing", &options_.increasing),
                                      {"--decreasing", &options_.decreasing},
                                      {"--protected", &options_.protected_columns}}) {
      for (const std::string& name : *names) find_column(data_.columns, name, flag);
    }
  }

  void add_rows() {
    Instance row{options_.model.string(), "", identify_input(options_.model)};
    if (data_.recipe.property.agrees) {
      row.onnx = to_string({{"f", options_.model}, {"g", options_.agrees_with}});
      row.onnx_path = to_string({{"f", row.onnx_path}, {"g", identify_input(options_.agrees_with)}});
    }
    const std::int64_t all = std::ssize(data_.dataset.samples);
    const std::int64_t count = std::min(options_.samples.value_or(INT64_MAX), all);
    rows_.instances.reserve(count);
    for (std::int64_t number = 0; number < count; ++number) {
      const Sample& sample = data_.dataset.samples[number * all / count];
      data_.recipe.index = sample.index;
      data_.recipe.label = data_.dataset.has_labels ? sample.label : Recipe::kOwnAnswer;
      rows_.instances.push_back({row.onnx, sample.name, row.onnx_path, sample.file, "", data_.recipe.text()});
    }
  }

  const Options& options_;
  InputCache cache_;
  OnnxFile file_;
  DataListing data_;
  std::vector<Output> scores_;
  Rows rows_;
};

}  // namespace

Rows rows_of(const Options& options) {
  if (!options.model.empty()) return RowMaker(options).make();
  Rows rows{read_instances(options.inputs)};
  for (const std::filesystem::path& file : options.expected) read_expected(file, rows.instances);
  if (!options.classes.empty()) rows.classes = read_names(options.classes);
  return rows;
}

}  // namespace harrow
