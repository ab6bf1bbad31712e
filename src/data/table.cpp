#include "data/table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>

#include "support/error.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Cells = CsvTable::Cells;

/// So many records decide whether there is a heading, and how many fields.
constexpr size_t kFirstRecords = 64;
constexpr double kThousand = 1000;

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

/// What the numbers of a field, or of a table, show of their decimal mark.
struct MarkSigns {
  bool point = false;
  bool comma = false;
  /// The first row with a cell that either mark can read, and the one that it has.
  std::optional<std::int64_t> open;
  DecimalMark written = DecimalMark::kPoint;

  void note(const std::string& cell, std::int64_t row) {
    const size_t at = cell.find_first_of(".,");
    if (at == std::string::npos || (point && cell.find(',') == std::string::npos && cell.size() - at != 4))
      return;
    const bool with_point = number_with(cell, DecimalMark::kPoint).has_value();
    const bool with_comma = number_with(cell, DecimalMark::kComma).has_value();
    point = point || (with_point && !with_comma);
    comma = comma || (with_comma && !with_point);
    if (!with_point || !with_comma || (open && cell[at] == '.')) return;
    open = open && written == DecimalMark::kComma ? open : row;
    written = cell[at] == ',' ? DecimalMark::kComma : DecimalMark::kPoint;
  }

  [[nodiscard]] DecimalMark proven() const {
    return point == comma ? DecimalMark::kUnknown : point ? DecimalMark::kPoint : DecimalMark::kComma;
  }
};

/// The field's own numbers come first. The others may be codes or versions, so they count only where they
/// follow the custom that goes with the delimiter.
DecimalMark mark_of(const MarkSigns& own, const MarkSigns& all, char delimiter) {
  using enum DecimalMark;
  if (own.point || own.comma || !own.open) return own.proven();
  const DecimalMark custom = delimiter == ',' ? kPoint : delimiter == ';' ? kComma : kUnknown;
  if (custom == kUnknown || all.proven() == custom) return all.proven();
  return !all.comma && custom == kPoint && own.written == kPoint ? kPoint : kUnknown;
}

/// Whether two of its cells may be one number whose thousands were marked.
bool has_parted_number(const CsvRecord& record) {
  const auto are_parts = [](const std::string& left, const std::string& right) {
    return std::abs(parse_number(left).value_or(kThousand)) < kThousand &&
           left.find('.') == std::string::npos && parse_number(right) >= 0 &&
           std::min(right.find('.'), right.size()) == 3;
  };
  return std::ranges::adjacent_find(record.cells, are_parts) != record.cells.end();
}

void note(CsvTable::Field& field, const std::string& cell) {
  if (const std::optional<double> number = field.number(cell)) {
    ++field.numbers;
    field.spread.add(*number);
  } else if (!is_missing(cell)) {
    ++field.words;
  }
}

}  // namespace

bool is_table(const std::filesystem::path& file) {
  return std::ranges::any_of(std::array{".csv", ".tsv", ".txt", ".data"},
                             [&](const char* extension) { return has_extension(file, extension); });
}

CsvTable::CsvTable(std::string bytes, std::string file, DecimalMark mark)
    : file_(std::move(file)), text_(decode_text(std::move(bytes), file_)), delimiter_(delimiter_of(text_)) {
  if (text_.find('\0') != std::string::npos) reject(file_, "this is not text; a table is a CSV file");
  auto [reader, usual_width, has_numbers] = read_top();
  std::vector<MarkSigns> signs(fields_.size());
  while (std::optional<CsvRecord> record = reader.next()) {
    if (!is_table_line(*record, fields_.size()) ||
        (record->is_comment && has_numbers && !holds_number(*record)))
      continue;
    const Start start{record->offset, record->line};
    if (record->unclosed_quote) reject(at_line(file_, start.line), "a quote is never closed");
    // Tables that were joined repeat it.
    if (has_heading_ && extent_of(*record) == fields_.size() && record->cells.back() == fields_.back().name &&
        std::ranges::equal(names_in(*record), fields_, {}, {}, &Field::name))
      continue;
    const bool is_parted = delimiter_ == ',' && record->width > usual_width && has_parted_number(*record);
    const size_t width = is_parted ? record->width : extent_of(*record);
    const Cells cells = std::move(*record).aligned();
    if (width > fields_.size()) {
      reject(at_line(file_, start.line),
             "it has {} cells, and the table has {}; a cell with {} in it needs quotes", width,
             count_of(std::ssize(fields_), "column"), excerpt({&delimiter_, 1}));
    }
    for (size_t i = 0; i < cells.size(); ++i) {
      note(fields_[i], cells[i]);
      signs[i].note(cells[i], rows());
    }
    starts_.push_back(start);
  }
  if (starts_.empty()) reject(file_, "the table has a heading and no rows");

  MarkSigns all;
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (!fields_[i].is_text()) all = {all.point || signs[i].point, all.comma || signs[i].comma};
  }
  bool is_read_right = true;
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (!signs[i].open) continue;
    const DecimalMark own = mark == DecimalMark::kUnknown ? mark_of(signs[i], all, delimiter_) : mark;
    if (own == DecimalMark::kUnknown) fields_[i].doubt = signs[i].open;
    fields_[i].mark = own == DecimalMark::kUnknown ? signs[i].written : own;
    is_read_right = is_read_right && fields_[i].mark == DecimalMark::kPoint;
  }
  if (!is_read_right) count_again();
}

/// Makes the fields.
CsvTable::Top CsvTable::read_top() {
  CsvReader reader(text_, delimiter_);
  std::vector<CsvRecord> first;
  size_t width = 0;
  for (size_t plain = 0; plain < kFirstRecords;) {
    std::optional<CsvRecord> record = reader.next();
    if (!record) break;
    if (!record->is_comment) width = std::max(width, extent_of(*record));
    plain += record->is_comment ? 0 : 1;
    first.push_back(std::move(*record));
  }
  if (width == 0) reject(file_, "the table is empty");
  if (width > limits::kColumns)
    reject(file_, "the table has more columns than the limit of {}", limits::kColumns);
  const auto first_with = [&](size_t cells) {
    return std::ranges::find_if(first, [&](const CsvRecord& record) {
      return !record.is_comment && extent_of(record) >= cells &&
             (record.cells.size() > 1 || cells == width || width == 1);
    });
  };
  const auto full = first_with(std::min(std::max<size_t>(usual_extent(first), 2), width));
  const auto top = std::min(full, first_with(std::min<size_t>(2, width)));
  const auto hashed = top == first.begin() || !top[-1].is_comment ? top : top - 1;
  auto next = std::ranges::find_if(first.begin(), top, [&](const CsvRecord& record) {
    return is_table_line(record, width) && (record.cells.size() > 1 || number_in_cell(record.cells[0]));
  });
  for (const auto line : {full, top, hashed}) {
    has_heading_ = line != first.end() && is_table_line(*line, width) &&
                   is_heading(names_in(*line), {line + 1, first.end()});
    if (!has_heading_) continue;
    for (std::string& name : names_in(*line)) fields_.push_back({std::move(name)});
    next = line + 1;
    break;
  }
  const bool has_numbers = std::any_of(next, first.end(), holds_number);
  if (has_heading_ && has_numbers && !next->is_comment && next->cells.size() > 1 && !holds_number(*next) &&
      is_heading(names_in(*next), {next + 1, first.end()}) && next->cells != next[-1].cells)
    reject(at_line(file_, next->line),
           "this line and the one above both look like headings; delete the one that has a title or units");
  if (!has_heading_) fields_.resize(width);
  reader = CsvReader(text_, delimiter_);
  for (auto skipped = next - first.begin(); skipped > 0; --skipped) reader.next();
  return {reader, std::max(top == first.end() ? 0 : top->width, fields_.size()), has_numbers};
}

/// The first count took each mark for a point.
void CsvTable::count_again() {
  for (Field& field : fields_) field = {.name = field.name, .mark = field.mark, .doubt = field.doubt};
  scan([&](std::int64_t, const Cells& cells) {
    for (size_t i = 0; i < cells.size(); ++i) note(fields_[i], cells[i]);
  });
}

size_t CsvTable::find_field(const std::string& name, const char* flag) const {
  const auto named = std::ranges::find(fields_, name, &Field::name);
  if (named != fields_.end() && !name.empty()) return named - fields_.begin();
  for (size_t field = 0; field < fields_.size(); ++field) {
    if (name == std::to_string(field + 1) || name == fmt::format("#{}", field + 1) ||
        (!name.empty() && lowercase(name) == lowercase(fields_[field].name)))
      return field;
  }
  reject(file_, "{} names {}, which is neither in its heading nor a number from 1 to {}", flag, excerpt(name),
         fields_.size());
}

std::string CsvTable::title_of(size_t field) const {
  return fields_[field].name.empty() ? std::to_string(field + 1) : excerpt(fields_[field].name);
}

void CsvTable::check_mark(size_t field) const {
  const std::optional<std::int64_t> row = fields_[field].doubt;
  if (!row) return;
  const std::string cell = cells(*row).at(field);
  reject(place(*row),
         "column {} has {}, which is {} with --decimal point and {} with --decimal comma; give one of them",
         title_of(field), excerpt(cell), number_with(cell, DecimalMark::kPoint).value_or(0),
         number_with(cell, DecimalMark::kComma).value_or(0));
}

Cells CsvTable::cells(std::int64_t row) const {
  if (row < 0 || row >= rows()) reject(file_, "the table has no row {}", row);
  CsvRecord record = CsvReader(text_, delimiter_, starts_[row].offset).next().value_or(CsvRecord{});
  const size_t width = std::min(record.width, fields_.size());
  Cells cells = std::move(record).aligned();
  cells.resize(width);
  return cells;
}

std::string CsvTable::place(std::int64_t row) const {
  return at_line(file_, starts_.at(row).line);
}

void CsvTable::scan(const std::function<void(std::int64_t, Cells&)>& visit) const {
  for (std::int64_t row = 0; row < rows(); ++row) {
    Cells line = cells(row);
    line.resize(fields_.size());
    visit(row, line);
  }
}

Cells CsvTable::cells_of(size_t field) const {
  Cells column;
  column.reserve(starts_.size());
  for (const Start& start : starts_)
    column.push_back(CsvReader(text_, delimiter_, start.offset).next_cell(field));
  return column;
}

}  // namespace harrow
