#include "support/csv.h"

#include <algorithm>

#include "support/text.h"

namespace harrow {
namespace {

class CsvReader {
 public:
  CsvReader(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  std::vector<CsvRecord> read_all() {
    std::vector<CsvRecord> records;
    while (!rest_.empty()) {
      const std::string_view line = trim(rest_.substr(0, rest_.find('\n')));
      if (line.starts_with("# ") || line == "#" || (line.starts_with('#') && !has_delimiter(line)) ||
          (line.starts_with("sep=") && line.size() <= 5)) {
        take_until('\n');
        end_cell();
      } else if (CsvRecord record = read_record(); !record.cells.empty()) {
        records.push_back(std::move(record));
      }
    }
    return records;
  }

 private:
  [[nodiscard]] bool has_delimiter(std::string_view line) const {
    return line.find(delimiter_) != std::string_view::npos;
  }

  CsvRecord read_record() {
    CsvRecord record{.line = line_};
    for (bool more = true; more; more = end_cell()) {
      std::string cell = read_cell(record);
      if (!cell.empty() || !record.cells.empty()) record.cells.push_back(std::move(cell));
    }
    while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
    return record;
  }

  std::string read_cell(CsvRecord& record) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    std::string cell;
    if (rest_.starts_with('"') && !read_quoted(cell)) {
      record.unclosed_quote = true;
      return std::string(take_until('\n'));
    }
    cell += take_until(delimiter_);
    return std::string(trim(cell));
  }

  bool read_quoted(std::string& cell) {
    for (size_t at = 1; at < rest_.size(); ++at) {
      if (rest_[at] != '"' || rest_.substr(at).starts_with("\"\"")) {
        cell += rest_[at];
        at += rest_[at] == '"' ? 1 : 0;
        continue;
      }
      const auto lines = static_cast<size_t>(std::ranges::count(cell, '\n'));
      // A quote on a later line that does not end a cell opens that line's own cell.
      const std::string_view next = rest_.substr(at + 1, 1);
      if (lines > 0 && !next.empty() && next[0] != delimiter_ && next[0] != '\n') return false;
      line_ += lines;
      rest_.remove_prefix(at + 1);
      return true;
    }
    return false;
  }

  /// Takes the text before `stop` or the end of the line.
  std::string_view take_until(char stop) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(std::string{stop, '\n'}));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// Steps over what ended a cell, and says whether the record goes on.
  bool end_cell() {
    if (rest_.empty()) return false;
    const bool more = rest_.front() != '\n';
    line_ += more ? 0 : 1;
    rest_.remove_prefix(1);
    return more;
  }

  std::string_view rest_;
  char delimiter_;
  size_t line_ = 1;
};

}  // namespace

std::vector<CsvRecord> parse_csv(std::string_view text) {
  // The delimiter that splits the most records wins. A comma comes last, as it may be a decimal mark.
  std::vector<CsvRecord> best;
  std::ptrdiff_t most = -1;
  for (const char delimiter : {'\t', ';', ','}) {
    std::vector<CsvRecord> records = CsvReader(text, delimiter).read_all();
    const auto split = std::ranges::count_if(records, [](const CsvRecord& r) { return r.cells.size() > 1; });
    if (split > most) {
      most = split;
      best = std::move(records);
    }
  }
  return best;
}

std::string csv_text_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return text.find_first_of(",;\t\"\r\n") == std::string_view::npos ? cell : '"' + cell + '"';
}

}  // namespace harrow
