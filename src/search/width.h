#pragma once

// How many lanes `adaptive` takes under a budget in evaluations. Episodes learn from those before them, so
// the same evaluations go further on fewer lanes.

#include "plan/plan.h"
#include "stepper/pace.h"

namespace harrow {

/// What one model has on one rank.
struct Stake {
  /// The sum of its parts of rows.
  double rows = 1;
  /// Its share of the run's evaluations.
  double share = 1;
};

/// Those of `pace`, or fewer.
int lanes_for_budget(const Plan& plan, const Pace& pace, const Stake& stake);

/// The ranks on one row begin as wide together as one would alone. This one has that `part` of it. Each
/// doubles its lanes after so many steps, until it has them all.
int first_lanes(const Plan& plan, const Pace& pace, double part);
constexpr int kStepsPerDoubling = 2048;

}  // namespace harrow
