#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harrow/store.h"
#include "problem/oracle.h"

namespace harrow {

/// That a point breaks its row.
struct Claim {
  std::vector<double> point;
  Transform transform;
  const char* mutator;
  /// The search has met NaN or infinity there.
  bool nonfinite = false;
};

/// What the oracle makes of it.
struct Examination {
  /// That of the finding, if it is one.
  std::uint64_t id = 0;
  /// Of kind kViolation or kNonfinite.
  std::optional<Finding> finding;
  /// See Oracle::Verdict.
  std::vector<std::int64_t> targets;
};

/// `row` counts from 1. A point whose id `is_known` is not replayed. Any thread may call it.
Examination examine(const Claim& claim, std::int64_t row, const Domain& domain, const Oracle& oracle,
                    const Plan& plan, const std::function<bool(std::uint64_t id)>& is_known = nullptr);

}  // namespace harrow
