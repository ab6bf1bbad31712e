#include "data/table.h"

#include <algorithm>
#include <array>

#include "data/decimal_marks.h"
#include "data/table_lines.h"
#include "support/csv.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/packing.h"
#include "support/text.h"

namespace harrow {
namespace {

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
  TableLines lines(text_, delimiter_, file_);
  has_heading_ = !lines.heading().empty();
  for (const std::string& name : lines.heading()) fields_.push_back({name});
  fields_.resize(lines.columns());
  std::vector<MarkSigns> signs(fields_.size());
  while (std::optional<CsvRecord> record = lines.next_row()) {
    const Start start{record->offset, record->line};
    const Cells cells = std::move(*record).aligned();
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

CsvTable::CsvTable(Unpacker& unpacker) {
  unpacker(file_, text_, delimiter_, has_heading_, fields_, starts_);
}

void CsvTable::pack(Packer& packer) const {
  packer(file_, text_, delimiter_, has_heading_, fields_, starts_);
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

CsvTable::Cells CsvTable::cells(std::int64_t row) const {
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

CsvTable::Cells CsvTable::cells_of(size_t field) const {
  Cells column;
  column.reserve(starts_.size());
  for (const Start& start : starts_)
    column.push_back(CsvReader(text_, delimiter_, start.offset).next_cell(field));
  return column;
}

}  // namespace harrow
