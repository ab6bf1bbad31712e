#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "forest/branch_and_bound.h"

namespace harrow {

/// A stretch of the search of one case. It prunes the forest, and then anneals and bounds in turn.
struct LeafSearch {
  /// What the judge makes of a point whose leaves meet the conditions.
  enum class Verdict : std::uint8_t {
    kBreaks,
    /// It does not, and neither would another point of its combination.
    kHolds,
    /// It does not, for a reason that says nothing of the others.
    kMisses,
    /// It lies outside the ball.
    kTooFar,
  };
  /// What one stretch leaves to the next in the same territory.
  struct Progress {
    BranchAndBound::Progress bounding;
    int stretches = 0;
    /// Some combination has been passed over without being ruled out, so the end of `bounding` shows nothing.
    bool has_gap = false;

    [[nodiscard]] bool is_ruled_out() const { return bounding.is_over && !has_gap; }
  };
  struct Result {
    /// A hit, or else the best that it has seen. Empty if the case has no point.
    std::vector<double> point;
    bool is_hit = false;
    const char* mutator = "anneal";
    std::int64_t steps = 0;
  };

  const Forest& forest;
  const Territory& territory;
  const Disjunct& disjunct;
  std::function<Verdict(const std::vector<double>& point)> judge;
  /// It ends after about so many steps, or after visiting so many nodes.
  std::int64_t steps = 0, work = 0;
  /// Of a hit it wants the least distance, or the most margin; or neither, and takes the first.
  enum class Aim : std::uint8_t { kAny, kNearest, kDeepest } aim = Aim::kAny;
  /// See condition_of().
  bool labels_decide = false;

  /// Any thread may call it.
  [[nodiscard]] Result run(Progress& progress, std::uint64_t seed) const;
};

}  // namespace harrow
