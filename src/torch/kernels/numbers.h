#pragma once

#include "support/freestanding.h"

// The headers of this folder are compiled twice: with the module for the CPU, and by NVRTC for the GPU at
// hand. See support/freestanding.h. This one has what a fusion may call, besides expf, fabsf and sqrtf.
namespace harrow {

/// The results of a fusion that has two.
struct Both {
  float first, second;
};

/// NaN stays NaN.
inline float at_least(float x, float low) {
  return x < low ? low : x;
}

inline float within(float x, float low, float high) {
  return at_least(x > high ? high : x, low);
}

inline float sign_of(float x) {
  return (x > 0 ? 1.0F : 0.0F) - (x < 0 ? 1.0F : 0.0F);
}

inline float finite_or_zero(float x) {
  return x * 0 == 0 ? x : 0;
}

/// As point_at().
inline float between(float position, float lower, float upper) {
  return within(lower - position * lower + position * upper, lower, upper);
}

/// Stands in for a narrower reach in a division.
constexpr float kLeastReach = 1e-30F;

/// From 0 at -reach to 1 at +reach.
inline float ramp(float x, float reach) {
  return within((reach > 0 ? 0.5F : 0) + x * (0.5F / at_least(reach, kLeastReach)), 0, 1);
}

/// From 1 at the maximum to 0 at `reach` below it.
inline float weight_in_maximum(float x, float maximum, float reach) {
  const float weight = 1 + (x - maximum) * (1 / at_least(reach, kLeastReach));
  return weight > 0 ? weight : 0;
}

}  // namespace harrow
