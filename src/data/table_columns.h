#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/table_layout.h"

namespace harrow {

/// What says how a table's cells become a model's inputs, beside the table itself.
struct ColumnTerms {
  std::span<const ColumnRule> rules;
  /// That of all numbers, unless it is empty.
  std::span<const double> range;
  /// See Model::strings.
  std::span<const std::string> strings;
  bool finds_one_hot = true;
};

/// What only a pass through all rows shows of a model's inputs.
struct TableSurvey {
  /// For each cell that a field has, the first row with it.
  using FirstRows = std::map<std::string, std::int64_t>;

  /// By input; empty where the values need not be listed.
  std::vector<FirstRows> cells;
  std::vector<OneHot> groups;
};

/// A table as the inputs of a model. Its methods throw InputError.
class TableColumns {
 public:
  /// Gives the model's `inputs` the names and the values that the table has, and then applies the rules.
  /// `table` must outlive it. With the `survey` of an equal one, it reads no row.
  TableColumns(const CsvTable& table, TableLayout layout, Columns inputs, const ColumnTerms& terms,
               std::optional<TableSurvey> survey = {});

  [[nodiscard]] const CsvTable& table() const { return table_; }
  [[nodiscard]] const TableLayout& layout() const { return layout_; }
  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] const TableSurvey& survey() const { return survey_; }
  /// Says which is the first cell with a category that the model does not know; empty if there is none.
  [[nodiscard]] const std::string& stranger() const { return stranger_; }

  /// One row, by input: as it is written, and its values. With `gaps`, a missing number is kMissing.
  [[nodiscard]] CsvTable::Cells cells(std::int64_t row) const;
  [[nodiscard]] std::vector<double> values(const CsvTable::Cells& cells, std::int64_t row, bool gaps) const;

 private:
  [[nodiscard]] TableSurvey make_survey(const ColumnTerms& terms) const;
  [[nodiscard]] const CsvTable::Field& field_of(size_t input) const {
    return table_.fields()[layout_.fields[input]];
  }
  [[nodiscard]] std::vector<double> decode(size_t input, const TableSurvey::FirstRows& cells,
                                           std::span<const std::string> strings);

  const CsvTable& table_;
  TableLayout layout_;
  Columns columns_;
  TableSurvey survey_;
  std::string stranger_;
};

}  // namespace harrow
