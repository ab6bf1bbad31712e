#pragma once

#include <cstddef>
#include <cstdint>

#include "stepper/step_rule.h"

// The fused stepper's work on each input of each lane. Buffers are aligned, and laid out as a tile's.
namespace harrow::simd {

/// Of one array. With a single lane, a vector holds neighbouring inputs, and pinned ones fill up the last.
constexpr size_t floats_for(size_t inputs, size_t lanes) {
  constexpr size_t kLongestVector = 16;
  return (inputs * lanes + kLongestVector - 1) / kLongestVector * kLongestVector;
}

struct TileState : LaneArrays {
  size_t inputs;
  size_t lanes;
  // One for each lane; see StepRule.
  float* persistence;
  float* growth;
  float* shrinkage;
  /// For each vector, a bit for each lane whose input is not pinned. A sweep with no gradients writes them.
  std::uint16_t* unpinned;
  /// What all lanes have in common spares reads of memory. Unless null, the bounds that they share:
  const float* common_lower = nullptr;
  const float* common_upper = nullptr;
  /// No stride ever changes.
  bool steady = false;
  /// Moreover, all inputs of a lane have the same.
  bool even = false;
};

/// The end of one step and the beginning of the next, in one pass over memory. What is null is left out.
struct Sweep {
  /// Go into the momentum, and adapt the strides. One that is zero or not finite adds nothing.
  const float* gradients = nullptr;
  /// By lane: unless it is zero, the position becomes the best.
  const float* improved = nullptr;
  /// Each lane then moves by its entry of `sizes`, and `points` receives where it arrives.
  const float* sizes = nullptr;
  float* points = nullptr;
};

void sweep_lanes(const TileState& state, const Sweep& sweep);

}  // namespace harrow::simd
