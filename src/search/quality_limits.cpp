#include "search/quality_limits.h"

#include <algorithm>

namespace harrow {
namespace {

constexpr float kGrowth = 1.1F;
constexpr float kShrinkage = 0.9F;
constexpr float kLeastReach = 1e-6F;

std::vector<double> reference_of(const Episode& episode) {
  const Domain& domain = *episode.row->domain();
  return domain.original(domain.moves_box() ? episode.transform : Transform{});
}

}  // namespace

void apply_quality_limits(Episode& episode, Lanes& lanes, int lane, bool climbs,
                          std::span<const ElementType> types) {
  const Domain& domain = *episode.row->domain();
  const Box& box = *episode.box;
  const std::span lower = lanes.of(lanes.lower, lane);
  const std::span upper = lanes.of(lanes.upper, lane);
  const std::span start = lanes.of(lanes.starts, lane);
  episode.reach = episode.row->reach();
  const std::vector<double> original = episode.reach < 1 ? reference_of(episode) : std::vector<double>();
  for (size_t i = 0; i < original.size(); ++i) {
    if (box.constraints.is_dependent(i)) continue;
    const float anchor = std::clamp(static_cast<float>(original[i]), box.lower[i], box.upper[i]);
    const float from = std::lerp(anchor, lower[i], episode.reach);
    const float to = std::max(from, std::lerp(anchor, upper[i], episode.reach));
    const float point = std::clamp(point_at(start[i], lower[i], upper[i]), from, to);
    if (climbs) std::tie(lower[i], upper[i]) = std::pair(from, to);
    start[i] = position_of(point, lower[i], upper[i]);
  }
  if (climbs || !domain.on_grid() || !box.constraints.empty()) return;
  const std::vector<double> point = domain.exact_point(box, start, types);
  for (size_t i = 0; i < point.size(); ++i) start[i] = position_of(point[i], lower[i], upper[i]);
}

bool meets_quality_limits(const Episode& episode, std::span<const float> position,
                          std::span<const ElementType> types) {
  const Domain& domain = *episode.row->domain();
  const std::vector<double> original = reference_of(episode);
  std::vector<double> point = domain.exact_point(*episode.box, position, types);
  float reach = episode.reach;
  for (float shrinkage = kShrinkage; reach > kLeastReach && !domain.shortfall(point, original).empty();
       shrinkage *= kShrinkage) {
    reach *= shrinkage;
    for (size_t i = 0; i < point.size(); ++i) point[i] = std::lerp(original[i], point[i], shrinkage);
  }
  const bool meets = reach == episode.reach && domain.shortfall(point, original).empty();
  episode.row->set_reach(meets ? std::min(reach * kGrowth, 1.0F) : std::max(reach, kLeastReach));
  return meets;
}

}  // namespace harrow
