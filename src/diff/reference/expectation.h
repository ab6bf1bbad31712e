#pragma once

#include "diff/mode.h"
#include "diff/reference/trace.h"

namespace harrow::diff {

/// What a sound back end answers.
struct Expectation {
  /// Throws Invalid; and Unknown, also for gradients that cannot be trusted.
  Expectation(const Net& net, Mode mode, const Fallback& fallback);

  Trace trace;
  /// The net's outputs, rounded.
  std::vector<Tensor> outputs;
  /// The weights or the tangents. They follow from the shapes alone.
  std::vector<Tensor> directions;
  /// One for each tensor of the answer.
  std::vector<Value> answer;
};

/// Whether the numerical gradient agrees with the analytic one, and that is the same at some points nearby.
/// At a kink it is not, and any gradient will do.
bool is_smooth(const Net& net, Mode mode, const Expectation& expectation);

}  // namespace harrow::diff
