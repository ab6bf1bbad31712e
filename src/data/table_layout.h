#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/columns.h"
#include "data/table.h"

namespace harrow {

/// The fields of a table that are on offer to a model: all but an index, and those that are left out.
struct TableOffer {
  /// Those that the inputs take by their names, by input. None if the heading has no such names.
  std::vector<size_t> named;
  std::vector<size_t> others;

  /// Throws InputError.
  static TableOffer of(const CsvTable& table, const Columns& inputs, std::span<const ColumnRule> rules,
                       std::optional<size_t> label = {});
};

/// Which field of a table each input of a model takes, and which one has the labels. Its methods throw
/// InputError.
struct TableLayout {
  static constexpr const char* kNoLabels = "none";

  /// By input.
  std::vector<size_t> fields;
  bool is_by_name = false;
  std::optional<size_t> label;

  /// Inputs are matched by their names if the heading has all of those, and else in order. `label_column` is
  /// a name, a number from 1, or kNoLabels.
  static TableLayout of(const CsvTable& table, const Columns& inputs, std::span<const ColumnRule> rules,
                        const std::string& label_column);

  /// Of all numbers in `fields`.
  [[nodiscard]] Spread spread(const CsvTable& table) const;
};

}  // namespace harrow
