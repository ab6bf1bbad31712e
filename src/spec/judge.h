#pragma once

#include <span>

#include "harrow/tensor.h"
#include "spec/spec.h"

namespace harrow {

/// The values of a spec's variables.
struct Valuation {
  std::span<const double> inputs;
  std::span<const double> outputs;
  ElementType input_type = ElementType::kFloat32;
};

struct Judgement {
  bool holds = true;
  /// The least slack of an `and`, the greatest of an `or`: negative outside the unsafe region, and larger the
  /// deeper inside. Bounds that are met do not count, so a formula of bounds alone gives infinity.
  double margin = kInfinity;
};

/// Evaluates the formula as written, in double precision and with no tolerance. NaN meets no comparison.
/// Where an input's closed interval holds no value of its type, the nearest value meets it.
Judgement judge(const Clause& formula, const Valuation& values);

/// The value of a postfix expression that has no variables.
double evaluate_constant(std::span<const Symbol> expression);

}  // namespace harrow
