#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace harrow {

struct CsvRecord {
  size_t line = 0;
  std::vector<std::string> cells;
  /// A quote was opened and never closed. The record then ends with its line, so that the rest survive.
  bool unclosed_quote = false;
  /// How many empty cells have been dropped at its start.
  size_t indent = 0;
  /// Where it begins in the text.
  size_t offset = 0;
  /// How many cells it is written with, empty ones included.
  size_t width = 0;
  /// Its line begins with `# `, or with `#` and has one cell. A table may still have it as a row.
  bool is_comment = false;

  /// Its cells in their columns, up to the last that is not empty.
  [[nodiscard]] std::vector<std::string> aligned() && {
    cells.insert(cells.begin(), indent, "");
    return std::move(cells);
  }
};

/// Reads the records of decoded text one at a time, as parse_csv() gives them, and the comments too.
class CsvReader {
 public:
  /// Begins at `offset`, which counts as line 1.
  CsvReader(std::string_view text, char delimiter, size_t offset = 0)
      : text_(text), rest_(text.substr(offset)), delimiter_(delimiter) {}

  std::optional<CsvRecord> next();
  /// The same where cells hold prose. Only blank lines are passed over, and cells stay as they are, unless
  /// quotes enclose one whole. With a line break as the delimiter, quotes are text too.
  std::optional<CsvRecord> next_of_prose();
  /// One cell of the record that begins here, by its column. The reader is then of no more use.
  std::string next_cell(size_t column) &&;

 private:
  CsvRecord read_record();
  CsvRecord read_comment();
  std::string read_cell(CsvRecord& record);
  bool read_quoted(std::string& cell);
  /// Takes the text before `stop` or the end of the line.
  std::string_view take_until(char stop);
  /// Steps over what ended a cell, and says whether the record goes on.
  bool end_cell();

  std::string_view text_;
  std::string_view rest_;
  char delimiter_;
  size_t line_ = 1;
};

/// Of comma, semicolon, tab and bar, the one that splits most of the first records.
char delimiter_of(std::string_view text);

/// Splits decoded text into records. The delimiter is detected, cells are trimmed,
/// and empty cells at either end of a record are dropped, as are blank records and `#` comments.
std::vector<CsvRecord> parse_csv(std::string_view text);

/// `text` as one cell, quoted if need be. A leading `'` keeps a spreadsheet from running it as a formula.
std::string csv_text_cell(std::string_view text);

}  // namespace harrow
