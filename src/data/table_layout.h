#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/columns.h"
#include "data/table.h"

namespace harrow {

/// Which field of a table each input of a model takes, and which one has the labels. Its methods throw
/// InputError.
struct TableLayout {
  static constexpr const char* kNoLabels = "none";

  /// By input.
  std::vector<size_t> fields;
  std::optional<size_t> label;

  /// Inputs are matched by their names if the heading has all of those, and else in order. `label_column` is
  /// a name, a number from 1, kNoLabels, or empty to have it found. Labels must then be among so many
  /// `classes`, unless that is 0.
  static TableLayout of(const CsvTable& table, const Columns& inputs, std::span<const ColumnRule> rules,
                        const std::string& label_column, std::int64_t classes);

  /// The least and the greatest number in all of `fields`, and whether all are whole.
  [[nodiscard]] CsvTable::Field extent(const CsvTable& table) const;

  /// Gives the model's `inputs` the names and the values that the table has, and then applies `rules`. A
  /// `range` that is not empty is that of all numbers.
  void fill(const CsvTable& table, Columns& inputs, std::span<const ColumnRule> rules,
            std::span<const double> range, std::span<const std::string> strings) const;

  /// The values of one row, by input.
  [[nodiscard]] std::vector<double> sample(const CsvTable& table, std::int64_t row, const Columns& inputs,
                                           std::span<const std::string> strings) const;
};

}  // namespace harrow
