#pragma once

#include "support/freestanding.h"

// How a lane steps. The GPU's kernel runs this code too.
namespace harrow {

/// What depends on the number of steps that an episode has taken.
struct StepSchedule {
  /// The cosine is read at so many points, and never falls below kLeastShare.
  static constexpr int kCosinePoints = 256;
  static constexpr float kLeastShare = 1e-3F;

  float size = 0;
  /// Over so many steps the size falls along half a cosine. With 0 it stays the same.
  int decay_steps = 0;

  static float share_at(int point) {
    return fmaxf(kLeastShare, (1 + freestanding::cos_pi(static_cast<float>(point) / kCosinePoints)) / 2);
  }

  /// Step 0 only evaluates the start, so the cosine begins at step 1. Unless null, `shares` holds share_at()
  /// for each point.
  [[nodiscard]] float size_at(int step, const float* shares = nullptr) const {
    if (decay_steps == 0) return size;
    const int point =
        freestanding::min(freestanding::max(step - 1, 0) * kCosinePoints / decay_steps, kCosinePoints - 1);
    return size * (shares == nullptr ? share_at(point) : shares[point]);
  }
};

/// How a lane's steps follow from its gradients.
struct StepRule {
  /// Strides that grow and shrink start within these, and stay there.
  static constexpr float kLongestStride = 0.5F;
  static constexpr float kShortestStride = 1e-8F;

  /// The share of the momentum that outlasts a step.
  float persistence = 0;
  /// After each step, an input's stride is multiplied by `shrinkage` if its momentum has turned, and else by
  /// `growth`.
  float growth = 1;
  float shrinkage = 1;
  /// How far a step of size 1 moves each input's position at first.
  float stride = 1;

  [[nodiscard]] bool is_steady() const { return growth == 1 && shrinkage == 1; }
};

/// What one lane, or a tile of them, keeps for each input.
struct LaneArrays {
  static constexpr int kCount = 6;

  /// Arrays of `size` floats that follow each other.
  template <typename Size>
  static LaneArrays at(float* first, Size size) {
    return {first, first + size, first + 2 * size, first + 3 * size, first + 4 * size, first + 5 * size};
  }

  float* position;
  float* momentum;
  float* best;
  float* lower;
  float* upper;
  float* stride;
};

}  // namespace harrow
