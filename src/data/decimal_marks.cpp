#include "data/decimal_marks.h"

namespace harrow {

void MarkSigns::note(const std::string& cell, std::int64_t row) {
  const size_t at = cell.find_first_of(".,");
  // Only three digits behind a point can be a group of thousands.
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

DecimalMark mark_of(const MarkSigns& own, const MarkSigns& all, char delimiter) {
  using enum DecimalMark;
  if (own.point || own.comma || !own.open) return own.proven();
  const DecimalMark custom = delimiter == ',' ? kPoint : delimiter == ';' ? kComma : kUnknown;
  if (custom == kUnknown || all.proven() == custom) return all.proven();
  return !all.comma && custom == kPoint && own.written == kPoint ? kPoint : kUnknown;
}

}  // namespace harrow
