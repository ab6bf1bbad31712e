#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace harrow {

struct CsvRecord {
  size_t line = 0;
  std::vector<std::string> cells;
  /// A quote was opened and never closed. The record then ends with its line, so that the rest survive.
  bool unclosed_quote = false;
};

/// Splits decoded text into records. The delimiter (comma, semicolon or tab) is detected, cells are trimmed,
/// and empty cells at either end of a record are dropped, as are blank records and `#` comments.
std::vector<CsvRecord> parse_csv(std::string_view text);

/// `text` as one cell, quoted if need be. A leading `'` keeps a spreadsheet from running it as a formula.
std::string csv_text_cell(std::string_view text);

}  // namespace harrow
