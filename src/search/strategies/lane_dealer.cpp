#include "search/strategies/lane_dealer.h"

namespace harrow {

void LaneDealer::begin(const Refill& refill) {
  const std::int64_t lanes = groups_ ? refill.pace.tile_lanes : 1;
  const auto takes_tiles = [&](const Row& row) {
    return lanes > 1 && row.priority.effort.taken >= kStepsBeforeGroups * lanes &&
           row.query().disjuncts().share_one_box();
  };
  const std::span<Row* const> rows = refill.open.first(refill.idle.empty() ? 0 : refill.open.size());
  grouped_.assign(rows, takes_tiles);
  single_.assign(rows, std::not_fn(takes_tiles));
}

LaneDealer::Turn LaneDealer::deal(int lane, const Refill& refill) {
  if (grouped_.empty()) return {single_.front()};
  const int first = lane - lane % refill.pace.tile_lanes;
  const std::span<const Episode> tile = refill.episodes.subspan(first).first(
      std::min<size_t>(refill.pace.tile_lanes, refill.episodes.size() - first));
  for (const Episode& episode : tile) {
    if (episode.row != nullptr && episode.group && episode.steps_done < episode.length)
      return {*episode.row, episode.group, &episode};
  }
  Row& row = grouped_.front();
  if (single_.empty() || row.priority.served() <= single_.front().priority.served())
    return {row, refill.random.bits()};
  return {single_.front()};
}

}  // namespace harrow
