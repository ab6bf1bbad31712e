#pragma once

#include <span>
#include <utility>
#include <vector>

#include "search/strategies/strategy.h"

namespace harrow {

/// What a batch's idle lanes are for.
struct Demand {
  /// The rows that get episodes, and those with RowSearch::doubts, once for each. Those come first.
  std::vector<Row*> rows, doubts;

  [[nodiscard]] bool empty() const { return rows.empty() && doubts.empty(); }
};

/// What the `open` rows want of an ordinary batch, and of the fine one. One lane in float32 would cost its
/// whole batch its coarse steps on a GPU, so such episodes go to the fine batch, unless they are too many for
/// it.
std::pair<Demand, Demand> divide_demand(std::span<Row* const> open, const Strategy& strategy,
                                        const Pace& pace);

}  // namespace harrow
