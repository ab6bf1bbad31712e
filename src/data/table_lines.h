#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/csv.h"

namespace harrow {

/// Tells a table's rows from its titles, heading and comments. Its methods throw InputError.
class TableLines {
 public:
  /// `text` must outlive it.
  TableLines(std::string_view text, char delimiter, std::string file);

  /// Empty if there is none.
  [[nodiscard]] const std::vector<std::string>& heading() const { return heading_; }
  [[nodiscard]] size_t columns() const { return columns_; }

  /// It has no more cells than there are columns.
  std::optional<CsvRecord> next_row();

 private:
  [[nodiscard]] bool is_row(const CsvRecord& record) const;

  CsvReader reader_;
  char delimiter_;
  std::string file_;
  std::vector<std::string> heading_;
  size_t columns_ = 0;
  /// The CsvRecord::width of its first line.
  size_t usual_width_ = 0;
  bool has_numbers_ = false;
};

}  // namespace harrow
