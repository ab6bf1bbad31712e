#pragma once

#include <span>

#include "coverage/coverage.h"

namespace harrow {

/// Some lanes after a forward pass, on the host. Each element has one value for each lane, and the next
/// element lies `stride` on.
struct Observed {
  /// By lane; see Criterion::set_of(). A lane with kUnobserved reaches nothing.
  std::span<const int> sets;
  size_t stride;
  /// In the criterion's reading, if it has one.
  const float* neurons;
  const float* outputs;
};

/// Changes nothing, so threads may observe their own lanes at once.
CoverageObservation observe(const Coverage& coverage, const Observed& lanes);

}  // namespace harrow
