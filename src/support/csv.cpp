#include "support/csv.h"

#include <algorithm>
#include <tuple>

#include "support/text.h"

namespace harrow {

std::optional<CsvRecord> CsvReader::next() {
  while (!rest_.empty()) {
    const std::string_view line = trim(rest_.substr(0, rest_.find('\n')));
    if (line.starts_with("# ") || line == "#" ||
        (line.starts_with('#') && line.find(delimiter_) == std::string_view::npos) ||
        (line.starts_with("sep=") && line.size() <= 5)) {
      take_until('\n');
      end_cell();
    } else if (CsvRecord record = read_record(); !record.cells.empty()) {
      return record;
    }
  }
  return std::nullopt;
}

CsvRecord CsvReader::read_record() {
  CsvRecord record{.line = line_, .offset = text_.size() - rest_.size()};
  for (bool more = true; more; more = end_cell()) {
    std::string cell = read_cell(record);
    if (cell.empty() && record.cells.empty()) {
      ++record.indent;
    } else {
      record.cells.push_back(std::move(cell));
    }
  }
  while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
  return record;
}

std::string CsvReader::read_cell(CsvRecord& record) {
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  if (!rest_.starts_with('"')) return std::string(trim(take_until(delimiter_)));
  std::string cell;
  if (!read_quoted(cell)) {
    record.unclosed_quote = true;
    return std::string(take_until('\n'));
  }
  cell += take_until(delimiter_);
  return std::string(trim(cell));
}

bool CsvReader::read_quoted(std::string& cell) {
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

std::string_view CsvReader::take_until(char stop) {
  const std::string_view taken(rest_.begin(), std::ranges::find_if(rest_, [&](char letter) {
                                 return letter == stop || letter == '\n';
                               }));
  rest_.remove_prefix(taken.size());
  return taken;
}

bool CsvReader::end_cell() {
  if (rest_.empty()) return false;
  const bool more = rest_.front() != '\n';
  line_ += more ? 0 : 1;
  rest_.remove_prefix(1);
  return more;
}

char delimiter_of(std::string_view text) {
  constexpr int kEnough = 256;
  char best = '\t';
  int most = 0;
  for (const char delimiter : {'\t', ';', ','}) {  // a comma comes last, as it may be a decimal mark
    CsvReader reader(text, delimiter);
    int split = 0;
    for (int read = 0; read < kEnough; ++read)
      split += reader.next().value_or(CsvRecord{}).cells.size() > 1 ? 1 : 0;
    if (split > most) std::tie(best, most) = std::pair(delimiter, split);
  }
  return best;
}

std::vector<CsvRecord> parse_csv(std::string_view text) {
  std::vector<CsvRecord> records;
  CsvReader reader(text, delimiter_of(text));
  while (std::optional<CsvRecord> record = reader.next()) records.push_back(std::move(*record));
  return records;
}

std::string csv_text_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return text.find_first_of(",;\t\"\r\n") == std::string_view::npos ? cell : '"' + cell + '"';
}

}  // namespace harrow
