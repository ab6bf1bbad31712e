#include "search/host_limits.h"

#include <algorithm>

#include "stepper/starts.h"

namespace harrow {
namespace {

constexpr float kReachGrowth = 1.1F;
constexpr float kReachShrinkage = 0.9F;
constexpr float kLeastReach = 1e-6F;

/// The share of the way from the original to each bound that a row's episodes may go.
struct Reach {
  float share = 1;
};

std::vector<double> reference_of(const Episode& episode) {
  const Domain& domain = *episode.row->domain();
  return domain.original(domain.moves_box() ? episode.transform : Transform{});
}

/// The episode's box, drawn in toward the original.
Box within_reach(const Episode& episode) {
  Box box = *episode.box;
  const std::vector<double> original = reference_of(episode);
  for (size_t i = 0; i < original.size(); ++i) {
    if (box.constraints.is_dependent(i)) continue;
    const float anchor = std::clamp(static_cast<float>(original[i]), box.lower[i], box.upper[i]);
    box.lower[i] = std::lerp(anchor, box.lower[i], episode.reach);
    box.upper[i] = std::max(box.lower[i], std::lerp(anchor, box.upper[i], episode.reach));
  }
  return box;
}

/// The position in `to` that is nearest to the point at `position` in `from`.
std::vector<float> moved(std::vector<float> position, const Box& from, const Box& to) {
  for (size_t i = 0; i < position.size(); ++i)
    position[i] = position_of(point_at(position[i], from.lower[i], from.upper[i]), to.lower[i], to.upper[i]);
  return position;
}

}  // namespace

bool has_limits_beyond_boxes(const RegionRule& rule) {
  return rule.is_checked_on_host() || rule.on_grid;
}

void apply_host_limits(Episode& episode, Lanes& lanes, Lane& lane, bool climbs,
                       std::span<const ElementType> types) {
  const Domain& domain = *episode.row->domain();
  const Box& box = *episode.box;
  episode.reach = episode.row->strategy_state<Reach>().share;
  const bool snaps = !climbs && domain.on_grid() && box.constraints.empty();
  if (episode.reach == 1 && !snaps) return;
  if (climbs) {
    lane.box = lanes.boxes.add(within_reach(episode));
    lane.annealing.first.bends *= episode.reach;
    lane.annealing.first.jumps *= episode.reach;
    if (lane.start.seed != kNoEntry)
      lane.start.seed = lanes.seeds.add(moved(lanes.seeds[lane.start.seed], box, lanes.boxes[lane.box]));
    return;
  }
  StartState start;
  start.make(lanes, lane);
  if (episode.reach < 1) {
    const Box inner = within_reach(episode);
    start.position = moved(moved(start.position, box, inner), inner, box);
  }
  if (snaps) {
    const std::vector<double> point = domain.exact_point(box, start.position, types);
    for (size_t i = 0; i < point.size(); ++i)
      start.position[i] = position_of(point[i], box.lower[i], box.upper[i]);
  }
  lane.start = {.seed = lanes.seeds.add(std::move(start.position))};
}

bool meets_host_limits(const Episode& episode, std::span<const float> position,
                       std::span<const ElementType> types) {
  const Domain& domain = *episode.row->domain();
  const std::vector<double> original = reference_of(episode);
  std::vector<double> point = domain.exact_point(*episode.box, position, types);
  float reach = episode.reach;
  for (float shrinkage = kReachShrinkage; reach > kLeastReach && !domain.shortfall(point, original).empty();
       shrinkage *= kReachShrinkage) {
    reach *= shrinkage;
    for (size_t i = 0; i < point.size(); ++i) point[i] = std::lerp(original[i], point[i], shrinkage);
  }
  const bool meets = reach == episode.reach && domain.shortfall(point, original).empty();
  episode.row->strategy_state<Reach>().share =
      meets ? std::min(reach * kReachGrowth, 1.0F) : std::max(reach, kLeastReach);
  return meets;
}

}  // namespace harrow
