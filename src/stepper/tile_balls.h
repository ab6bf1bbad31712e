#pragma once

#include <hwy/aligned_allocator.h>

#include <span>
#include <vector>

#include "stepper/lane_kernels.h"
#include "stepper/starts.h"

namespace harrow {

/// The balls of one tile's lanes, for the fused stepper.
class TileBalls {
 public:
  TileBalls(Norm norm, size_t inputs, size_t lanes);

  void begin_episode(size_t lane, const Ball& ball, const BallRule& rule);
  /// Then takes in the bounds of its `start`, which has the inputs from `first` on.
  void bound(size_t lane, const Ball& ball, const StartState& start, size_t first);

  /// Takes a step of these `sizes` and projects it. It leaves the sizes at 0, as nothing is left to move.
  void move(const simd::TileState& state, std::span<float> sizes, float* scratch);

  /// What a lane's point, which has this `margin`, counts for. It also adapts the radius; see BallRule.
  float score(size_t lane, float margin);

 private:
  struct LaneBall {
    float full_radius = 0;
    float widest = 0;
    float tightening = 0;
    float size = 0;
  };

  Norm norm_;
  hwy::AlignedVector<float> below_, above_;
  std::vector<LaneBall> lanes_;
  std::vector<float> radii_, lengths_, distances_;
};

}  // namespace harrow
