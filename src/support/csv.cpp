#include "support/csv.h"

#include <algorithm>
#include <tuple>

#include "support/text.h"

namespace harrow {

std::optional<CsvRecord> CsvReader::next() {
  while (!rest_.empty()) {
    const std::string_view line = trim(rest_.substr(0, rest_.find('\n')));
    const bool is_comment =
        line.starts_with("# ") || (line.starts_with('#') && line.find(delimiter_) == std::string_view::npos);
    CsvRecord record = is_comment ? read_comment() : read_record();
    if (!record.cells.empty() && (!line.starts_with("sep=") || line.size() > 5)) return record;
  }
  return std::nullopt;
}

std::optional<CsvRecord> CsvReader::next_of_prose() {
  while (!rest_.empty()) {
    CsvRecord record{.line = line_};
    for (bool more = true; more; more = end_cell()) {
      CsvReader quoted = *this;
      std::string cell;
      const bool is_quoted = delimiter_ != '\n' && rest_.starts_with('"') && quoted.read_quoted(cell) &&
                             trim(quoted.take_until(delimiter_)).empty();
      if (is_quoted) *this = quoted;
      record.cells.push_back(is_quoted ? std::move(cell) : std::string(take_until(delimiter_)));
      if (!is_quoted && rest_.starts_with('\n') && record.cells.back().ends_with('\r'))
        record.cells.back().pop_back();
    }
    if (std::ranges::any_of(record.cells, [](const std::string& cell) { return !trim(cell).empty(); }))
      return record;
  }
  return std::nullopt;
}

std::string CsvReader::next_cell(size_t column) && {
  CsvRecord record;
  for (; column > 0; --column) {
    if (rest_.starts_with('"') || rest_.starts_with(' ')) read_cell(record);
    take_until(delimiter_);
    if (!end_cell()) return "";
  }
  return read_cell(record);
}

/// A quote in it does not reach past its line.
CsvRecord CsvReader::read_comment() {
  const size_t offset = text_.size() - rest_.size();
  CsvRecord record = CsvReader(take_until('\n'), delimiter_).read_record();
  record.line = line_;
  record.offset = offset;
  record.is_comment = true;
  end_cell();
  return record;
}

CsvRecord CsvReader::read_record() {
  CsvRecord record{.line = line_, .offset = text_.size() - rest_.size()};
  record.cells.reserve(1 + std::ranges::count(rest_.substr(0, rest_.find('\n')), delimiter_));
  for (bool more = true; more; more = end_cell()) {
    std::string cell = read_cell(record);
    ++record.width;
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
    if (lines > 0 && !next.empty() && next[0] != delimiter_ && next[0] != '\n' && next[0] != '\r')
      return false;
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
  for (const char delimiter : {'\t', ';', ',', '|'}) {  // a comma comes late, as it may be a decimal mark
    CsvReader reader(text, delimiter);
    int split = 0;
    for (int read = 0; read < kEnough;) {
      const std::optional<CsvRecord> record = reader.next();
      if (!record) break;
      if (record->is_comment) continue;
      split += record->cells.size() > 1 ? 1 : 0;
      ++read;
    }
    if (split > most) std::tie(best, most) = std::pair(delimiter, split);
  }
  return best;
}

std::vector<CsvRecord> parse_csv(std::string_view text) {
  std::vector<CsvRecord> records;
  CsvReader reader(text, delimiter_of(text));
  while (std::optional<CsvRecord> record = reader.next()) {
    if (!record->is_comment) records.push_back(std::move(*record));
  }
  return records;
}

std::string csv_text_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return text.find_first_of(",;\t\"\r\n") == std::string_view::npos ? cell : '"' + cell + '"';
}

}  // namespace harrow
