#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "data/cells.h"

namespace harrow {

/// What the numbers of a table's column, or of all its columns, show of their decimal mark.
struct MarkSigns {
  bool point = false;
  bool comma = false;
  /// The first row with a cell that either mark can read, and the one that it has.
  std::optional<std::int64_t> open;
  DecimalMark written = DecimalMark::kPoint;

  void note(const std::string& cell, std::int64_t row);
  [[nodiscard]] DecimalMark proven() const {
    return point == comma ? DecimalMark::kUnknown : point ? DecimalMark::kPoint : DecimalMark::kComma;
  }
};

/// A column's own numbers come first. The others may be codes or versions, so they count only where they
/// follow the custom that goes with the delimiter.
DecimalMark mark_of(const MarkSigns& own, const MarkSigns& all, char delimiter);

}  // namespace harrow
