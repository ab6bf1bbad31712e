#pragma once

#include "stepper/step_rule.h"

// The step rule for one lane at a time.
namespace harrow::kernel {

struct OneLane {};

// NOLINTBEGIN(readability-identifier-naming): Highway's operations, on a float
// clang-format off
inline float Set(OneLane /*tag*/, float value) { return value; }
inline float Zero(OneLane /*tag*/) { return 0; }
inline float Min(float a, float b) { return fminf(a, b); }
inline float Max(float a, float b) { return fmaxf(a, b); }
inline float Clamp(float x, float lower, float upper) { return freestanding::clamp(x, lower, upper); }
inline float MulAdd(float a, float b, float c) { return fmaf(a, b, c); }
inline float NegMulAdd(float a, float b, float c) { return fmaf(-a, b, c); }
inline float CopySign(float size, float sign) { return copysignf(size, sign); }
inline bool IsFinite(float x) { return isfinite(x); }
inline float IfThenElse(bool mask, float yes, float no) { return mask ? yes : no; }
inline float IfThenElseZero(bool mask, float yes) { return mask ? yes : 0; }
// clang-format on
// NOLINTEND(readability-identifier-naming)

#include "stepper/step_rule-inl.h"

}  // namespace harrow::kernel
