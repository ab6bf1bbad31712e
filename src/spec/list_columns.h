#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "support/csv.h"

// What the CSV files that name models and specs have in common.
namespace harrow {

/// Whether its name is that of a model, or it lists several.
bool is_model(const std::filesystem::path& file);

/// Titles and column names come before the first row that gives a timeout or names a file in `folder`.
bool is_list_heading(const CsvRecord& record, const std::filesystem::path& folder);

/// Where a list has its cells. Without a model's column, the model is named beside the list.
struct ListColumns {
  std::optional<size_t> model = 0;
  size_t spec = 1;
  size_t timeout = 2;
  /// That of the heading.
  size_t indent = 0;

  /// Follows `heading` if that names the columns, and says so.
  bool read(const CsvRecord& heading);
  /// Empty if the record ends before it.
  [[nodiscard]] std::string cell(const CsvRecord& record, size_t column) const;
};

}  // namespace harrow
