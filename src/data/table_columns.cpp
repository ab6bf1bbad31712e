#include "data/table_columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/error.h"
#include "support/tensors.h"
#include "support/text.h"

namespace harrow {
namespace {

/// The model's names for the categories of a column; all its strings, if it does not say which are those.
std::vector<std::string> known_names(const InputColumn& column, std::span<const std::string> strings) {
  if (column.range.values.empty()) return {strings.begin(), strings.end()};
  std::vector<std::string> names;
  names.reserve(column.range.values.size());
  for (const double value : column.range.values) {
    const bool is_string = column.is_text && value >= 0 && value < static_cast<double>(strings.size());
    names.push_back(is_string ? strings[static_cast<size_t>(value)] : fmt::to_string(value));
  }
  return names;
}

std::string some_of(std::vector<std::string> names) {
  constexpr size_t kMostShown = 5;
  for (std::string& name : names) name = excerpt(name);
  return listed(std::move(names), kMostShown);
}

}  // namespace

TableColumns::TableColumns(const CsvTable& table, TableLayout layout, Columns inputs,
                           const ColumnTerms& terms, std::optional<TableSurvey> survey)
    : table_(table), layout_(std::move(layout)), columns_(std::move(inputs)) {
  for (std::uint32_t input = 0; input < columns_.size(); ++input) {
    InputColumn& column = columns_[input];
    const CsvTable::Field& field = field_of(input);
    if (table.has_heading()) column.name = field.name;
    if (field.is_text() && !column.is_text) {
      reject(table.file(),
             "column {} holds words such as {}, but the model takes a number there; give it the table as it "
             "was encoded",
             excerpt(name_of(columns_, input)),
             excerpt(std::ranges::max(table.cells_of(layout_.fields[input]), {}, &std::string::size)));
    }
  }
  survey_ = survey ? std::move(*survey) : make_survey(terms);
  std::vector<std::vector<double>> found;
  for (size_t input = 0; input < columns_.size(); ++input) {
    InputColumn& column = columns_[input];
    const Spread& spread = field_of(input).spread;
    found.push_back(decode(input, survey_.cells[input], terms.strings));
    if (column.is_text || !column.range.values.empty()) {
      column.take_only(found.back());
      continue;
    }
    column.is_range_observed = terms.range.empty();
    column.range = !terms.range.empty()        ? Range{terms.range[0], terms.range[1]}
                   : spread.low <= spread.high ? Range{spread.low, spread.high}
                                               : Range{};
    column.is_whole = column.is_whole || spread.is_whole;
  }
  if (terms.finds_one_hot) join_groups(survey_.groups, columns_);
  apply_rules(terms.rules, columns_, terms.strings, [&](size_t input) { return found[input]; });
}

TableSurvey TableColumns::make_survey(const ColumnTerms& terms) const {
  const bool lists_all =
      std::ranges::count(terms.rules, ColumnRule::Kind::kCategorical, &ColumnRule::kind) > 0;
  std::vector<std::string> names;
  std::vector<std::uint32_t> enumerated;
  std::vector<std::uint32_t> binary;
  for (std::uint32_t input = 0; input < columns_.size(); ++input) {
    const InputColumn& column = columns_[input];
    const CsvTable::Field& field = field_of(input);
    names.push_back(column.name);
    const bool is_categorical = column.is_text || !column.range.values.empty();
    if (!is_categorical && field.spread.is_binary() && field.numbers == table_.rows()) {
      binary.push_back(input);
    } else if (is_categorical || lists_all || field.spread.is_binary()) {
      enumerated.push_back(input);
    }
  }
  std::vector<TableSurvey::FirstRows> seen(columns_.size());
  Flags flags(binary, table_.rows());
  if (!enumerated.empty() || !binary.empty()) {
    table_.scan([&](std::int64_t row, const CsvTable::Cells& cells) {
      for (const std::uint32_t input : enumerated) seen[input].try_emplace(cells[layout_.fields[input]], row);
      for (const std::uint32_t input : binary) {
        const std::string& cell = cells[layout_.fields[input]];
        if (seen[input].size() < 2 || cell.size() > 1) seen[input].try_emplace(cell, row);
        if (cell.size() == 1 ? cell[0] == '1' : field_of(input).number(cell) == 1) flags.set(input, row);
      }
    });
  }
  return {std::move(seen), terms.finds_one_hot ? flags.groups(names) : std::vector<OneHot>()};
}

/// Gives the column its codes, and returns the values of the `cells` that the model knows.
std::vector<double> TableColumns::decode(size_t input, const TableSurvey::FirstRows& cells,
                                         std::span<const std::string> strings) {
  InputColumn& column = columns_[input];
  const std::vector<double>& keys = column.range.values;
  const std::vector<std::string> names =
      column.is_text || !keys.empty() ? known_names(column, strings) : std::vector<std::string>();
  const Vocabulary known(names);
  std::vector<double> values;
  for (const auto& [cell, row] : cells) {
    std::optional<double> value = column.is_text ? std::nullopt : field_of(input).number(cell);
    bool is_known = !value || keys.empty() || std::ranges::binary_search(keys, *value) ||
                    std::ranges::binary_search(keys, static_cast<float>(*value));
    if (column.is_text) {
      const std::optional<size_t> place = known.find(cell);
      if (place) value = keys.empty() ? static_cast<double>(*place) : keys[*place];
      const auto own = place ? strings.end() : std::ranges::find(strings, cell, trim);
      column.codes[cell] = value.value_or(static_cast<double>(own - strings.begin()));
      // An imputer's word for a missing string is not among the categories behind it.
      if (own != strings.end() && is_missing(cell)) value = column.codes[cell];
      is_known = value.has_value();
    } else if (value && cell.find_first_of("0123456789") == std::string::npos) {
      column.codes[cell] = *value;
    }
    if (value) values.push_back(*value);
    if (is_known || !stranger_.empty()) continue;
    stranger_ = fmt::format("{}: column {} has {}, which the model does not know; it knows {}",
                            table_.place(row), excerpt(name_of(columns_, input)),
                            cell.empty() ? "no value" : excerpt(cell), some_of(names));
  }
  return values;
}

CsvTable::Cells TableColumns::cells(std::int64_t row) const {
  const CsvTable::Cells line = table_.cells(row);
  CsvTable::Cells cells;
  cells.reserve(layout_.fields.size());
  for (const size_t field : layout_.fields) {
    if (field >= line.size())
      reject(table_.place(row), "it ends before column {}; fill it in, or leave the row out",
             table_.title_of(field));
    cells.push_back(line[field]);
  }
  return cells;
}

std::vector<double> TableColumns::values(const CsvTable::Cells& cells, std::int64_t row, bool gaps) const {
  gaps = gaps && !std::ranges::all_of(cells, is_missing);
  std::vector<double> values;
  values.reserve(cells.size());
  for (size_t input = 0; input < cells.size(); ++input) {
    const std::string& cell = cells[input];
    const std::optional<double> value =
        columns_[input].is_text ? columns_[input].codes.at(cell) : field_of(input).number(cell);
    if (!value && !(gaps && is_missing(cell))) {
      reject(table_.place(row),
             "column {} has {}, and the model needs a number; fill it in, or leave the row out",
             excerpt(name_of(columns_, input)), cell.empty() ? "no value" : excerpt(cell));
    }
    values.push_back(value.value_or(kMissing));
  }
  return values;
}

}  // namespace harrow
