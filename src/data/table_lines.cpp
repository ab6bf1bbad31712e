#include "data/table_lines.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "data/cells.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Cells = std::vector<std::string>;

size_t extent_of(const CsvRecord& record) {
  return record.indent + record.cells.size();
}

bool holds_number(const CsvRecord& record) {
  return std::ranges::any_of(record.cells,
                             [](const std::string& cell) { return number_in_cell(cell).has_value(); });
}

/// A line that begins with `#` belongs to a table if it has all its cells.
bool is_table_line(const CsvRecord& record, size_t width) {
  return !record.is_comment ||
         (record.cells.size() > 1 && record.width >= width && extent_of(record) <= width);
}

/// It has a word above a number, or nothing but words of its own, or counts the columns as pandas does.
bool is_heading(const Cells& first, std::span<const CsvRecord> records) {
  std::vector<Cells> later;
  for (CsvRecord record : records) {
    if (record.is_comment) continue;
    if (Cells cells = std::move(record).aligned(); cells != first) later.push_back(std::move(cells));
  }
  size_t counted = 0;
  size_t own_words = 0;
  for (size_t i = 0; i < first.size(); ++i) {
    counted += first[i] == std::to_string(counted) ? 1 : 0;
    if (number_in_cell(first[i]) || is_missing(first[i])) continue;
    const auto has_it = [&](const Cells& row) { return i < row.size() && row[i] == first[i]; };
    const auto has_number = [&](const Cells& row) { return i < row.size() && number_in_cell(row[i]); };
    if (std::ranges::any_of(later, has_it)) continue;
    if (std::ranges::any_of(later, has_number)) return true;
    ++own_words;
  }
  const size_t filled = first.size() - std::ranges::count(first, "");
  return own_words == filled || (counted > 1 && counted + own_words == filled && filled > 2);
}

/// Without the `#` that numpy.savetxt puts in front.
Cells names_in(CsvRecord record) {
  const bool is_marked = record.is_comment;
  Cells names = std::move(record).aligned();
  if (is_marked && names[0].size() > 1) names[0] = std::string(trim(names[0].substr(1)));
  return names;
}

/// The number of cells that most of the records have.
size_t usual_extent(std::span<const CsvRecord> records) {
  std::map<size_t, size_t, std::greater<>> counts;
  for (const CsvRecord& record : records) counts[extent_of(record)] += record.is_comment ? 0 : 1;
  return std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second)->first;
}

/// Whether two of its cells may be one number whose thousands were marked.
bool has_parted_number(const CsvRecord& record) {
  static constexpr double kThousand = 1000;
  const auto are_parts = [](const std::string& left, const std::string& right) {
    return std::abs(parse_number(left).value_or(kThousand)) < kThousand &&
           left.find('.') == std::string::npos && parse_number(right) >= 0 &&
           std::min(right.find('.'), right.size()) == 3;
  };
  return std::ranges::adjacent_find(record.cells, are_parts) != record.cells.end();
}

/// Those that decide whether there is a heading, and how many columns. Comments come on top.
std::vector<CsvRecord> first_records(CsvReader reader) {
  constexpr size_t kFirstRecords = 64;
  std::vector<CsvRecord> records;
  for (size_t plain = 0; plain < kFirstRecords;) {
    std::optional<CsvRecord> record = reader.next();
    if (!record) break;
    plain += record->is_comment ? 0 : 1;
    records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace

TableLines::TableLines(std::string_view text, char delimiter, std::string file)
    : reader_(text, delimiter), delimiter_(delimiter), file_(std::move(file)) {
  const std::vector<CsvRecord> first = first_records(reader_);
  size_t width = 0;
  for (const CsvRecord& record : first) width = std::max(width, record.is_comment ? 0 : extent_of(record));
  if (width == 0) reject(file_, "the table is empty");
  if (width > limits::kColumns)
    reject(file_, "the table has more columns than the limit of {}", limits::kColumns);
  const auto first_with = [&](size_t cells) {
    return std::ranges::find_if(first, [&](const CsvRecord& record) {
      return !record.is_comment && extent_of(record) >= cells &&
             (record.cells.size() > 1 || cells == width || width == 1);
    });
  };
  // A heading is the first line that is as long as most; or else the first of several cells; or else the
  // comment above that.
  const auto full = first_with(std::min(std::max<size_t>(usual_extent(first), 2), width));
  const auto top = std::min(full, first_with(std::min<size_t>(2, width)));
  const auto comment = top == first.begin() || !top[-1].is_comment ? top : top - 1;
  const auto heads = [&](auto line) {
    return line != first.end() && is_table_line(*line, width) &&
           is_heading(names_in(*line), {line + 1, first.end()});
  };
  auto row = std::ranges::find_if(first.begin(), top, [&](const CsvRecord& record) {
    return is_table_line(record, width) && (record.cells.size() > 1 || number_in_cell(record.cells[0]));
  });
  for (const auto line : {full, top, comment}) {
    if (!heads(line)) continue;
    heading_ = names_in(*line);
    row = line + 1;
    break;
  }
  has_numbers_ = std::any_of(row, first.end(), holds_number);
  if (!heading_.empty() && has_numbers_ && !row->is_comment && row->cells.size() > 1 && !holds_number(*row) &&
      heads(row) && row->cells != row[-1].cells)
    reject(at_line(file_, row->line),
           "this line and the one above both look like headings; delete the one that has a title or units");
  columns_ = heading_.empty() ? width : heading_.size();
  usual_width_ = std::max(top == first.end() ? 0 : top->width, columns_);
  for (auto skipped = row - first.begin(); skipped > 0; --skipped) reader_.next();
}

/// Tables that were joined repeat their heading.
bool TableLines::is_row(const CsvRecord& record) const {
  if (!is_table_line(record, columns_) || (record.is_comment && has_numbers_ && !holds_number(record)))
    return false;
  return heading_.empty() || record.cells.back() != heading_.back() || names_in(record) != heading_;
}

std::optional<CsvRecord> TableLines::next_row() {
  std::optional<CsvRecord> record = reader_.next();
  while (record && !is_row(*record)) record = reader_.next();
  if (!record) return record;
  if (record->unclosed_quote) reject(at_line(file_, record->line), "a quote is never closed");
  const bool is_parted = delimiter_ == ',' && record->width > usual_width_ && has_parted_number(*record);
  if (const size_t cells = is_parted ? record->width : extent_of(*record); cells > columns_) {
    reject(at_line(file_, record->line),
           "it has {} cells, and the table has {}; a cell with {} in it needs quotes", cells,
           count_of(static_cast<std::int64_t>(columns_), "column"), excerpt({&delimiter_, 1}));
  }
  return record;
}

}  // namespace harrow
