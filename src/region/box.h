#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "region/ball.h"
#include "region/extent.h"
#include "spec/disjuncts.h"
#include "spec/input_constraints.h"
#include "spec/spec.h"

namespace harrow {

/// A *position* gives each input's place between its bounds, from 0 to 1, so that it means something in any
/// box. Exact at both ends, and never outside.
inline float point_at(float position, float lower, float upper) {
  return std::min(std::max(std::fma(position, upper, std::fma(-position, lower, lower)), lower), upper);
}

/// The input domain of a disjunct, or of a whole spec. It points into the spec, which must outlive its use.
struct Box {
  /// The float32 values that each input may take. Bounds are rounded inward; an interval that holds no
  /// float32 becomes its nearest one. For a dependent input, they are those of its slack.
  std::vector<float> lower;
  std::vector<float> upper;
  /// Some interval is empty. Its input is pinned, so the box can still be evaluated.
  bool empty = false;

  InputConstraints constraints;
  /// Gives each input's bounds, not rounded. Those of a sample's box are made when they are first asked for.
  std::function<const std::vector<Bound>&()> exact;
  /// The disjunct; for a whole spec, its root alone.
  Disjunct disjunct;
  /// Unless null, only the part of the box that lies in it counts.
  std::shared_ptr<const Ball> ball;
};

/// The box around all disjuncts of `spec`, and that of one.
Box box_of(const Spec& spec);
Box box_of(const Spec& spec, Disjunct disjunct);
/// The box of a spec without bounds, whose `formula` speaks of outputs alone. `extent` may be called again,
/// for as long as the box is in use.
Box box_over(const Clause& formula, std::function<Extent()> extent);
/// The box of `disjunct` with other `bounds`, one for each input.
Box box_with(std::vector<Bound> bounds, Disjunct disjunct);

inline float clamp_position(float position) {
  return std::min(std::max(position, 0.0F), 1.0F);
}

/// The position of `point` between two bounds, or the nearest. Between equal ones it is 0.
inline float position_of(double point, float lower, float upper) {
  return lower < upper ? static_cast<float>(
                             std::clamp((point - lower) / (static_cast<double>(upper) - lower), 0.0, 1.0))
                       : 0;
}

/// The point that a stepper in float32 evaluates at `position`.
std::vector<float> point_in(const Box& box, std::span<const float> position);

/// The point at `position` in the model's own `types`, one for each input. Where rounding would break a
/// constraint, it tries rounder numbers nearby. A point outside the ball is drawn in.
std::vector<double> exact_point_in(const Box& box, std::span<const float> position,
                                   std::span<const ElementType> types);

}  // namespace harrow
