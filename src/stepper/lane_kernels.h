#pragma once

#include <cstddef>

#include "stepper/step_rule.h"

// The fused stepper's work on each input of each lane. Buffers are aligned, and laid out as a tile's.
namespace harrow::simd {

struct TileState : LaneArrays {
  size_t inputs;
  size_t lanes;
  // One for each lane; see StepRule.
  float* persistence;
  float* growth;
  float* shrinkage;
  /// What all lanes have in common spares passes over memory. Unless null, the bounds that they share:
  const float* common_lower = nullptr;
  const float* common_upper = nullptr;
  /// No stride ever changes.
  bool steady = false;
};

/// Moves each lane by its entry of `sizes`, and writes the points that it arrives at.
void move_lanes(const TileState& state, const float* sizes, float* points);

/// Makes the position the best in the lanes whose entry of `improved` is not zero.
void latch_best(const TileState& state, const float* improved);

/// Zeroes the gradients of inputs whose bounds are equal.
void drop_pinned(const TileState& state, float* gradients);

/// Also adapts the strides. A gradient that is zero or not finite adds nothing.
void add_momentum(const TileState& state, const float* gradients);

}  // namespace harrow::simd
