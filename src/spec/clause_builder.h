#pragma once

#include <span>

#include "spec/spec.h"

namespace harrow {

/// Adds `greater >= lesser` (`>` if strict) to `clause`: as a bound if it sets one input against a constant,
/// else as a comparison. Both are postfix expressions. Returns false, adding nothing, if it is not linear.
[[nodiscard]] bool add_comparison(Clause& clause, std::span<const Symbol> greater,
                                  std::span<const Symbol> lesser, bool strict);

/// Moves all parts of `other` into `clause`.
void absorb(Clause& clause, Clause&& other);

/// Sorts a finished clause's bounds, and intersects those of the same input.
void merge_bounds(Clause& clause);

}  // namespace harrow
