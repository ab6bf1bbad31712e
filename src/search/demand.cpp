#include "search/demand.h"

#include <algorithm>
#include <functional>

namespace harrow {

std::pair<Demand, Demand> divide_demand(std::span<Row* const> open, const Strategy& strategy,
                                        const Pace& pace) {
  constexpr size_t kLeastCoarseRowsPerFine = 3;
  constexpr size_t kMostDoubtsPerLane = 8;
  Demand all;
  std::ranges::copy_if(open, std::back_inserter(all.rows), &Row::wants_lanes);
  if (!pace.has_coarse_steps) return {std::move(all), Demand()};

  Demand coarse;
  Demand fine;
  for (Row* row : all.rows) {
    (strategy.needs_float32(*row, pace) ? fine : coarse).rows.push_back(row);
    fine.doubts.insert(fine.doubts.end(), row->search().doubts.size(), row);
  }
  std::ranges::stable_sort(fine.doubts, std::greater(),
                           [](Row* row) { return row->search().doubts.begin()->second.margin; });
  if (pace.fine_lanes() > 0 && coarse.rows.size() >= kLeastCoarseRowsPerFine * fine.rows.size() &&
      fine.doubts.size() <= kMostDoubtsPerLane * pace.fine_lanes())
    return {std::move(coarse), std::move(fine)};
  all.doubts = std::move(fine.doubts);
  return {std::move(all), Demand()};
}

}  // namespace harrow
