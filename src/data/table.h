#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/spec.h"

namespace harrow {

/// The number in a cell, also with a decimal comma, or written `true` or `false`.
std::optional<double> number_in_cell(std::string_view cell);

/// A CSV file of samples, held as its text. Its methods throw InputError.
class CsvTable {
 public:
  /// One column of the file. The facts are of its numbers.
  struct Field {
    /// Empty without a heading.
    std::string name;
    std::int64_t numbers = 0;
    std::int64_t words = 0;
    bool is_whole = true;
    double low = kInfinity;
    double high = -kInfinity;

    [[nodiscard]] bool is_text() const { return words > numbers; }
    [[nodiscard]] bool is_blank() const { return name.empty() && words + numbers == 0; }
  };

  CsvTable(std::string bytes, std::string file);

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] bool has_heading() const { return has_heading_; }
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] std::int64_t rows() const { return std::ssize(starts_); }

  /// One for each field.
  [[nodiscard]] std::vector<std::string> cells(std::int64_t row) const;
  /// `FILE:LINE`.
  [[nodiscard]] std::string place(std::int64_t row) const;
  /// The cells of one field, row by row.
  [[nodiscard]] std::vector<std::string> cells_of(size_t field) const;

 private:
  struct Start {
    size_t offset;
    size_t line;
  };

  std::string file_;
  std::string text_;
  char delimiter_;
  bool has_heading_ = false;
  std::vector<Field> fields_;
  std::vector<Start> starts_;
};

}  // namespace harrow
