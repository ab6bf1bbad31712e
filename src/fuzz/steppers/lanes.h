#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "fuzz/steppers/goal.h"

namespace harrow {

/// The input layer. A *position* gives each input's place between its bounds, from 0 to 1, so that it means
/// something in any box. Exact at both ends, and never outside.
inline float point_at(float position, float lower, float upper) {
  return std::clamp(std::fma(position, upper, std::fma(-position, lower, lower)), lower, upper);
}

/// What all lanes do in one call of a stepper. Each step moves by the sign of the momentum, evaluates, and
/// adds the gradient, divided by its mean magnitude, to the momentum. An episode's first step thus evaluates
/// its start.
struct Chunk {
  static constexpr int kMostSteps = 16;

  int steps = 1;
  bool gradients = true;
  /// The share of the momentum that outlasts a step.
  float persistence = 0;
  /// Only the last step's point can become a lane's best.
  bool last_counts_only = false;

  auto operator<=>(const Chunk&) const = default;
};

/// The seam between the scheduler and a stepper: plain data for each lane.
struct Lanes {
  Lanes(int lane_count, int input_count)
      : count(lane_count),
        inputs(input_count),
        starts(static_cast<size_t>(count) * inputs),
        lower(starts.size()),
        upper(starts.size()),
        strides(starts.size()),
        goals(count),
        softness(count),
        fresh(count),
        sizes(static_cast<size_t>(count) * Chunk::kMostSteps) {}

  /// One lane's part of a [lane][input] buffer.
  template <typename Buffer>
  [[nodiscard]] auto of(Buffer& buffer, int lane) const {
    return std::span(buffer).subspan(static_cast<size_t>(lane) * inputs, inputs);
  }

  int count;
  int inputs;

  // A stepper reads these when a lane is fresh.
  std::vector<float> starts;  // positions
  std::vector<float> lower;
  std::vector<float> upper;
  /// How far a step of size 1 moves each input's position.
  std::vector<float> strides;
  std::vector<Goal> goals;
  std::vector<float> softness;

  // And these for every chunk.
  /// The lane begins a new episode: it forgets its momentum and its best point.
  std::vector<std::uint8_t> fresh;
  /// [lane][step]
  std::vector<float> sizes;
};

}  // namespace harrow
