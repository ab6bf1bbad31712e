#pragma once

#include <cstdint>
#include <span>

#include "records/catalog.h"

namespace harrow {

/// What the last doubling of a stored run's work has brought. Where `--spec-evaluations` has ended the
/// search, that is the last doubling of each row's own work.
struct Trend {
  /// See Settling. It is also so once no row is left that could break, and never while one is unsearched.
  bool is_settled = false;
  /// The rows that it broke, at the radius where those are most.
  std::int64_t lately_broken = 0;
  /// The rows that a hundred times the work could be expected to break, at the largest radius.
  double yet_to_break = 0;
  /// The median of the rows that have survived; 0 if there are none.
  std::int64_t survivor_evaluations = 0;
  /// The rows that have survived with nothing left to try.
  std::int64_t exhausted = 0;
};

Trend trend_of(const Catalog& run, std::span<const Result> results);

}  // namespace harrow
