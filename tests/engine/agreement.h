#pragma once

#include <string>

namespace harrow::testing {

struct Expectations {
  /// Inputs are drawn from this range.
  float low = -1;
  float high = 1;
  /// More than one tile, and no whole number of vectors.
  int lanes = 67;
  /// False for a model with steps, whose true gradient is zero.
  bool differentiable = true;
  /// The share of lanes that may disagree, because a kink or a step lies within rounding of their values.
  double unlucky_share = 0.03;
};

/// Holds both engines' outputs to ONNX Runtime's, and their neurons and gradients to each other's and to
/// finite differences; simd's in both layouts, and in every instruction set that the processor has.
void expect_engines_agree(const std::string& model_bytes, const Expectations& expectations = {});

}  // namespace harrow::testing
