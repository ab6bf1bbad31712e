#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/cells.h"
#include "data/spread.h"

namespace harrow {

class Packer;
class Unpacker;

/// Whether its name says so.
bool is_table(const std::filesystem::path& file);

/// A CSV file of samples, held as its text. Its methods throw InputError.
class CsvTable {
 public:
  using Cells = std::vector<std::string>;

  /// One column of the file.
  struct Field {
    /// Empty without a heading.
    std::string name;
    std::int64_t numbers = 0;
    std::int64_t words = 0;
    /// Of its numbers.
    Spread spread;
    DecimalMark mark = DecimalMark::kPoint;
    /// A row whose cell, such as `4,764`, is another number with the other mark, if the file does not show
    /// which mark it has.
    std::optional<std::int64_t> doubt;

    [[nodiscard]] bool is_text() const { return words > numbers; }
    [[nodiscard]] bool is_blank() const { return name.empty() && words + numbers == 0; }
    [[nodiscard]] std::optional<double> number(std::string_view cell) const {
      return number_in_cell(cell, mark);
    }
  };

  CsvTable(std::string bytes, std::string file, DecimalMark mark = DecimalMark::kUnknown);
  /// The same table on another rank, which need not parse it again.
  explicit CsvTable(Unpacker& unpacker);
  void pack(Packer& packer) const;

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] bool has_heading() const { return has_heading_; }
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] std::int64_t rows() const { return std::ssize(starts_); }

  /// The field with that name, or with that number from 1. `flag` has named it.
  [[nodiscard]] size_t find_field(const std::string& name, const char* flag) const;
  /// For messages: its name in quotes, or its number.
  [[nodiscard]] std::string title_of(size_t field) const;
  /// Refuses a field with a doubt.
  void check_mark(size_t field) const;

  /// One for each field, unless the line ends early.
  [[nodiscard]] Cells cells(std::int64_t row) const;
  /// `FILE:LINE`.
  [[nodiscard]] std::string place(std::int64_t row) const;
  /// Shows `visit` each row, with a cell for each field.
  void scan(const std::function<void(std::int64_t row, Cells&)>& visit) const;
  /// The cells of one field, row by row.
  [[nodiscard]] Cells cells_of(size_t field) const;

 private:
  struct Start {
    size_t offset;
    size_t line;
  };

  void count_again();

  std::string file_;
  std::string text_;
  char delimiter_ = ',';
  bool has_heading_ = false;
  std::vector<Field> fields_;
  std::vector<Start> starts_;
};

}  // namespace harrow
