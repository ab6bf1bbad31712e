#pragma once

#include <string>
#include <vector>

#include "data/dataset.h"

namespace harrow {

/// A file of texts: one a line, or a CSV or TSV table with a column of them. A text keeps the spaces around
/// it. Its methods throw InputError.
class Sentences {
 public:
  /// `column` is the value of `--text-column`.
  Sentences(std::string bytes, std::string file, const std::string& column);

  [[nodiscard]] Dataset list(const DataRequest& request) const;
  /// For the user. Empty unless the file is a table.
  [[nodiscard]] std::string column_title() const { return width_ > 1 ? title_of(column_) : ""; }
  /// The characters of the longest.
  [[nodiscard]] size_t longest() const;

  [[nodiscard]] std::u32string text(std::int64_t row) const;
  /// `FILE:LINE`.
  [[nodiscard]] std::string place(std::int64_t row) const;

 private:
  struct Line {
    size_t number;
    std::vector<std::string> cells;
  };

  void take_heading();
  void choose_column();
  [[nodiscard]] size_t find_column(const std::string& name, const char* flag) const;
  [[nodiscard]] std::optional<size_t> label_column(const std::string& wanted) const;
  [[nodiscard]] std::string title_of(size_t column) const;

  std::string file_;
  std::vector<Line> lines_;
  std::vector<std::string> heading_;
  size_t width_ = 1, column_ = 0;
};

}  // namespace harrow
