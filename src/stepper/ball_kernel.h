#pragma once

#include "region/ball.h"
#include "stepper/lane_kernels.h"

namespace harrow::simd {

struct BallState {
  Norm norm;
  /// Laid out as a tile's: each input's two bounds, as changes from the centre in the units of the norm.
  const float* below;
  const float* above;
  /// One for each lane. The kernel writes the distances that the lanes arrive at.
  const float* radii;
  const float* lengths;
  float* distances;
};

/// Moves each lane's position by its length, and projects it onto its ball; see Chunk. `scratch` is as large
/// as the positions.
void move_in_balls(const TileState& state, const BallState& balls, float* scratch);

}  // namespace harrow::simd
