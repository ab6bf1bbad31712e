#include "data/table.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "support/csv.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Cells = std::vector<std::string>;

/// So many records decide whether there is a heading, and how many fields.
constexpr size_t kFirstRecords = 64;

Cells cells_in(CsvRecord record) {
  record.cells.insert(record.cells.begin(), record.indent, "");
  return std::move(record.cells);
}

bool is_missing(const std::string& cell) {
  const std::string word = lowercase(cell);
  return word.empty() || word == "?" || word == "na" || word == "n/a" || word == "nan" || word == "null";
}

/// It has a word above a number, or nothing but words, or counts the columns as pandas does.
bool is_heading(const Cells& first, std::span<const Cells> later) {
  size_t words = 0;
  size_t counted = 0;
  size_t own_words = 0;  // that no later row has
  for (size_t i = 0; i < first.size(); ++i) {
    counted += first[i] == std::to_string(counted) ? 1 : 0;
    if (number_in_cell(first[i]) || is_missing(first[i])) continue;
    ++words;
    own_words +=
        std::ranges::none_of(later, [&](const Cells& row) { return i < row.size() && row[i] == first[i]; })
            ? 1
            : 0;
    if (std::ranges::any_of(later,
                            [&](const Cells& row) { return i < row.size() && number_in_cell(row[i]); }))
      return true;
  }
  const size_t filled = first.size() - std::ranges::count(first, "");
  return words == filled || (counted > 1 && counted + own_words == filled && filled > 2);
}

void note(CsvTable::Field& field, const std::string& cell) {
  const std::optional<double> number = number_in_cell(cell);
  if (!number) {
    field.words += is_missing(cell) ? 0 : 1;
    return;
  }
  ++field.numbers;
  field.is_whole = field.is_whole && *number == std::floor(*number);
  field.low = std::min(field.low, *number);
  field.high = std::max(field.high, *number);
}

}  // namespace

std::optional<double> number_in_cell(std::string_view cell) {
  if (const std::optional<double> number = parse_number(cell)) return number;
  std::string word = lowercase(cell);
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  std::ranges::replace(word, ',', '.');
  return parse_number(word);
}

CsvTable::CsvTable(std::string bytes, std::string file)
    : file_(std::move(file)), text_(decode_text(std::move(bytes), file_)), delimiter_(delimiter_of(text_)) {
  if (text_.find('\0') != std::string::npos) reject(file_, "this is not text; a table is a CSV file");
  CsvReader reader(text_, delimiter_);
  std::vector<Cells> first;
  for (std::optional<CsvRecord> record; first.size() < kFirstRecords && (record = reader.next());)
    first.push_back(cells_in(*record));
  if (first.empty()) reject(file_, "the table is empty");
  const size_t width = std::ranges::max(first, {}, &Cells::size).size();
  if (width > limits::kColumns)
    reject(file_, "the table has more columns than the limit of {}", limits::kColumns);
  const auto top = std::ranges::find_if(
      first, [&](const Cells& row) { return row.size() > 1 || width == 1; });  // past any title
  has_heading_ = is_heading(*top, {top + 1, first.end()});
  fields_.resize(has_heading_ ? top->size() : width);
  for (size_t i = 0; i < fields_.size() && has_heading_; ++i) fields_[i].name = (*top)[i];
  reader = CsvReader(text_, delimiter_);
  for (auto skipped = top - first.begin() + (has_heading_ ? 1 : 0); skipped > 0; --skipped) reader.next();
  while (std::optional<CsvRecord> record = reader.next()) {
    const Start start{record->offset, record->line};
    if (record->unclosed_quote) reject(at_line(file_, start.line), "a quote is never closed");
    const Cells cells = cells_in(std::move(*record));
    if (has_heading_ && cells == *top) continue;  // tables that were joined repeat it
    if (cells.size() > fields_.size())
      reject(at_line(file_, start.line), "it has {} cells, and the table has {}", cells.size(),
             count_of(std::ssize(fields_), "column"));
    for (size_t i = 0; i < cells.size(); ++i) note(fields_[i], cells[i]);
    starts_.push_back(start);
  }
  if (starts_.empty()) reject(file_, "the table has a heading and no rows");
}

Cells CsvTable::cells(std::int64_t row) const {
  if (row < 0 || row >= rows()) reject(file_, "the table has no row {}", row);
  Cells cells = cells_in(CsvReader(text_, delimiter_, starts_[row].offset).next().value_or(CsvRecord{}));
  cells.resize(fields_.size());
  return cells;
}

std::string CsvTable::place(std::int64_t row) const {
  return at_line(file_, starts_.at(row).line);
}

Cells CsvTable::cells_of(size_t field) const {
  Cells column;
  column.reserve(starts_.size());
  for (const Start& start : starts_) {
    Cells cells = cells_in(CsvReader(text_, delimiter_, start.offset).next().value_or(CsvRecord{}));
    column.push_back(field < cells.size() ? std::move(cells[field]) : "");
  }
  return column;
}

}  // namespace harrow
