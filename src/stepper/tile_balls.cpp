#include "stepper/tile_balls.h"

#include <utility>

#include "stepper/ball_kernel.h"

namespace harrow {

TileBalls::TileBalls(Norm norm, size_t inputs, size_t lanes)
    : norm_(norm),
      below_(simd::floats_for(inputs, lanes), 0.0F),
      above_(below_),
      lanes_(lanes),
      radii_(lanes),
      lengths_(lanes),
      distances_(lanes) {}

void TileBalls::begin_episode(size_t lane, const Ball& ball, const BallRule& rule) {
  lanes_[lane] = {.full_radius = static_cast<float>(ball.inner_radius()), .tightening = rule.tightening};
  radii_[lane] = rule.share * lanes_[lane].full_radius;
}

void TileBalls::bound(size_t lane, const Ball& ball, const StartState& start, size_t first) {
  for (size_t i = 0, to = first * lanes_.size() + lane; i < start.lower.size(); ++i, to += lanes_.size()) {
    const auto centre = static_cast<float>(ball.centre[first + i]);
    below_[to] = (start.lower[i] - centre) * ball.weights[first + i];
    above_[to] = (start.upper[i] - centre) * ball.weights[first + i];
    lanes_[lane].widest = std::max({lanes_[lane].widest, -below_[to], above_[to]});
  }
}

void TileBalls::move(const simd::TileState& state, std::span<float> sizes, float* scratch) {
  for (size_t lane = 0; lane < lanes_.size(); ++lane) {
    lanes_[lane].size = std::exchange(sizes[lane], 0);
    lengths_[lane] = 2 * lanes_[lane].size * stride_in_ball(norm_, radii_[lane], lanes_[lane].widest);
  }
  simd::move_in_balls(
      state, {norm_, below_.data(), above_.data(), radii_.data(), lengths_.data(), distances_.data()},
      scratch);
}

float TileBalls::score(size_t lane, float margin) {
  const LaneBall& own = lanes_[lane];
  if (own.tightening == 0) return margin;
  const float factor = 1 + own.tightening * own.size;
  const float distance = std::max(distances_[lane], BallRule::kLeastShare * own.full_radius);
  radii_[lane] = margin >= 0 ? distance / factor : std::min(radii_[lane] * factor, own.full_radius);
  return margin >= 0 ? own.full_radius / distance : margin;
}

}  // namespace harrow
