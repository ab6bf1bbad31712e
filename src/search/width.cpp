#include "search/width.h"

#include <algorithm>
#include <cmath>

#include "search/account.h"

namespace harrow {
namespace {

/// In whole tiles, or in half of one: a step takes the time of a whole tile.
double worthwhile(double lanes, const Pace& pace) {
  constexpr double kLeastLanes = 8;
  return std::max(
      {std::floor(lanes / pace.tile_lanes) * pace.tile_lanes, pace.tile_lanes / 2.0, kLeastLanes});
}

}  // namespace

int lanes_for_budget(const Plan& plan, const Pace& pace, const Stake& stake) {
  /// So many should follow each other, unless that leaves a row without a lane.
  constexpr double kDeepSteps = 1024;
  constexpr double kSurvivingShare = 0.25;  // a guess; those that break early leave their lanes to these
  double evaluations = kInfinity;
  if (plan.budget.evaluations)
    evaluations = static_cast<double>(*plan.budget.evaluations) * stake.share /
                  static_cast<double>(std::max<size_t>(plan.region.radii.size(), 1));

  if (plan.stop.row_evaluations) {
    const double survivors = std::min(std::ceil(kSurvivingShare * stake.rows), stake.rows);
    evaluations = std::min(evaluations, static_cast<double>(*plan.stop.row_evaluations) * survivors);
  }
  const double deep = worthwhile(std::max(evaluations / kDeepSteps, stake.rows), pace);
  const auto least_steps = static_cast<double>(Account::kLeastChunks * pace.batches * pace.steps);
  return static_cast<int>(std::clamp<double>(std::min(deep, evaluations / least_steps), 1, pace.lanes));
}

int first_lanes(const Plan& plan, const Pace& pace, double part) {
  if (!plan.budget.counts_work || pace.in_flight > 1) return pace.lanes;
  return static_cast<int>(std::min<double>(worthwhile(part * pace.lanes, pace), pace.lanes));
}

}  // namespace harrow
