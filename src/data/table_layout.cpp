#include "data/table_layout.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "support/error.h"
#include "support/text.h"

namespace harrow {
namespace {

using Field = CsvTable::Field;
using Fields = std::vector<size_t>;

/// Exporters put `_` in place of what is no letter or digit.
std::string simplified(std::string_view name) {
  std::string plain = lowercase(name);
  std::erase_if(plain, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; });
  return plain;
}

size_t find_field(const CsvTable& table, const std::string& name, const char* flag) {
  const std::vector<Field>& fields = table.fields();
  if (const auto named = std::ranges::find(fields, name, &Field::name);
      named != fields.end() && !name.empty())
    return named - fields.begin();
  for (size_t field = 0; field < fields.size(); ++field) {
    if (name == std::to_string(field + 1) || name == fmt::format("#{}", field + 1) ||
        (!name.empty() && lowercase(name) == lowercase(fields[field].name)))
      return field;
  }
  reject(table.file(), "{} names {}, which is neither in its heading nor a number from 1 to {}", flag,
         excerpt(name), fields.size());
}

/// Nothing if no input has a field of its name.
Fields match_names(const CsvTable& table, const Columns& inputs, const Fields& offered) {
  std::map<std::string, size_t> by_name;
  for (const size_t field : offered) by_name.try_emplace(simplified(table.fields()[field].name), field);
  for (const size_t field : offered) by_name[table.fields()[field].name] = field;
  Fields fields;
  const InputColumn* missing = nullptr;
  for (const InputColumn& input : inputs) {
    if (input.name.empty() || !table.has_heading()) return {};
    const auto found = by_name.find(by_name.contains(input.name) ? input.name : simplified(input.name));
    if (found == by_name.end()) missing = &input;
    if (found != by_name.end()) fields.push_back(found->second);
  }
  if (missing != nullptr && !fields.empty())
    reject(table.file(), "its heading names some of the model's inputs, but not {}; rename that column",
           excerpt(missing->name));
  return fields;
}

/// Strings go to the inputs that take strings, and numbers to the others, if there are as many of each.
Fields match_order(const CsvTable& table, const Columns& inputs, Fields offered) {
  const auto is_text = [&](size_t field) { return table.fields()[field].is_text(); };
  if (std::ranges::count_if(offered, is_text) != std::ranges::count_if(inputs, &InputColumn::is_text))
    return offered;
  auto number = std::ranges::stable_partition(offered, is_text).begin();
  auto text = offered.begin();
  Fields fields;
  for (const InputColumn& input : inputs) fields.push_back(input.is_text ? *text++ : *number++);
  return fields;
}

bool is_called_label(const Field& field) {
  static const std::set<std::string> names = {"label", "labels", "class", "target", "y"};
  return names.contains(simplified(field.name));
}

bool may_be_labels(const Field& field, std::int64_t classes) {
  return field.is_text() || (field.is_whole && field.low >= -1 && field.high <= static_cast<double>(classes));
}

/// The labels have a usual name, or are the first or the last of `offered`.
size_t find_labels(const CsvTable& table, const Fields& offered, std::int64_t classes) {
  const std::vector<Field>& fields = table.fields();
  const auto is_named = [&](size_t field) { return is_called_label(fields[field]); };
  if (std::ranges::count_if(offered, is_named) == 1) return *std::ranges::find_if(offered, is_named);
  const auto merit = [&](size_t field) {
    return may_be_labels(fields[field], classes) ? 1 + (fields[field].low != fields[field].high ? 1 : 0) : 0;
  };
  const int first = merit(offered.front());
  const int last = merit(offered.back());
  if (first == last && first > 0 && offered.size() > 1 && !table.has_heading())
    reject(table.file(),
           "its first and its last column could both hold the labels; say which with --label-column");
  return first > last ? offered.front() : offered.back();
}

std::vector<double> distinct_values(const CsvTable& table, size_t field, bool is_text,
                                    std::span<const std::string> strings) {
  const std::vector<std::string> cells = table.cells_of(field);
  std::vector<double> values;
  for (const std::string& cell : std::set(cells.begin(), cells.end())) {
    const std::optional<double> value = is_text ? code_of(cell, strings) : number_in_cell(cell);
    if (value && (!is_text || *value < static_cast<double>(strings.size()))) values.push_back(*value);
  }
  return values;
}

}  // namespace

TableLayout TableLayout::of(const CsvTable& table, const Columns& inputs, std::span<const ColumnRule> rules,
                            const std::string& label_column, std::int64_t classes) {
  const std::vector<Field>& all = table.fields();
  TableLayout layout;
  std::set<size_t> left_out;
  if (!label_column.empty() && label_column != kNoLabels)
    left_out.insert(layout.label.emplace(find_field(table, label_column, "--label-column")));
  for (const ColumnRule& rule : rules) {
    if (rule.kind == ColumnRule::Kind::kSkipped) left_out.insert(find_field(table, rule.name, "--column"));
  }
  Fields offered;
  for (size_t field = 0; field < all.size(); ++field) {
    const bool is_index = table.has_heading() && (all[field].name.empty() || all[field].name == "Unnamed: 0");
    if (!all[field].is_blank() && !is_index && !left_out.contains(field)) offered.push_back(field);
  }
  layout.fields = match_names(table, inputs, offered);
  if (!layout.fields.empty()) {
    const std::set<size_t> taken(layout.fields.begin(), layout.fields.end());
    std::erase_if(offered, [&](size_t field) { return taken.contains(field); });
    if (label_column.empty() && !offered.empty() && classes > 0)
      layout.label = find_labels(table, offered, classes);
    return layout;
  }
  if (label_column.empty() && offered.size() == inputs.size() + 1)
    std::erase(offered, layout.label.emplace(find_labels(table, offered, classes)));
  if (offered.size() != inputs.size()) {
    reject(table.file(), "it has {} for the model's {}{}", count_of(std::ssize(offered), "column"),
           count_of(std::ssize(inputs), "input"),
           offered.size() > inputs.size()
               ? "; name the labels with --label-column, and leave others out with --column NAME=skip"
               : "; is it the right model?");
  }
  if (label_column.empty() && !layout.label && classes > 0 && lowercase(all[offered.back()].name) != "y" &&
      is_called_label(all[offered.back()]))
    reject(
        table.file(),
        "without {} it has too few columns for the model's {}; if that is an input, give --label-column none",
        excerpt(all[offered.back()].name), count_of(std::ssize(inputs), "input"));
  layout.fields = match_order(table, inputs, std::move(offered));
  return layout;
}

Field TableLayout::extent(const CsvTable& table) const {
  Field all;
  for (const size_t index : fields) {
    const Field& field = table.fields()[index];
    all = {.is_whole = all.is_whole && field.is_whole,
           .low = std::min(all.low, field.low),
           .high = std::max(all.high, field.high)};
  }
  return all;
}

void TableLayout::fill(const CsvTable& table, Columns& inputs, std::span<const ColumnRule> rules,
                       std::span<const double> range, std::span<const std::string> strings) const {
  const auto found = [&](size_t input) {
    return distinct_values(table, fields[input], inputs[input].is_text, strings);
  };
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Field& field = table.fields()[fields[input]];
    InputColumn& column = inputs[input];
    if (table.has_heading()) column.name = field.name;
    if (column.is_text || !column.range.values.empty()) {
      column.take_only(found(input));
      continue;
    }
    if (field.is_text())
      reject(table.file(),
             "column {} holds words, but the model takes a number there; give it the table as it was encoded",
             excerpt(name_of(inputs, input)));
    column.range = range.empty() ? Range{field.low, field.high} : Range{range[0], range[1]};
    column.is_whole = column.is_whole || field.is_whole;
  }
  apply_rules(rules, inputs, strings, found);
}

std::vector<double> TableLayout::sample(const CsvTable& table, std::int64_t row, const Columns& inputs,
                                        std::span<const std::string> strings) const {
  const std::vector<std::string> cells = table.cells(row);
  std::vector<double> values;
  for (size_t input = 0; input < fields.size(); ++input) {
    const std::string& cell = cells[fields[input]];
    const std::optional<double> value = inputs[input].is_text ? code_of(cell, strings) : number_in_cell(cell);
    if (!value) {
      reject(table.place(row),
             "column {} has {}, and a spec needs a number; fill it in, or leave the row out",
             excerpt(name_of(inputs, input)), cell.empty() ? "no value" : excerpt(cell));
    }
    values.push_back(*value);
  }
  return values;
}

}  // namespace harrow
