#pragma once

#include <span>

#include "harrow/tensor.h"
#include "spec/spec.h"

namespace harrow {

/// The values of a spec's variables.
struct Valuation {
  std::span<const double> inputs;
  std::span<const double> outputs;
  /// One for each input; or none, if all are float32.
  std::span<const ElementType> input_types;
};

struct Judgement {
  bool holds = true;
  /// The least slack of an `and`, the greatest of an `or`: negative outside the unsafe region, and larger the
  /// deeper inside. What is asked of inputs alone does not count once it is met, so a formula without outputs
  /// gives infinity.
  double margin = kInfinity;
};

/// Evaluates the formula as written, with no tolerance, both in double precision and in the declared type.
/// NaN meets no comparison. Where an input's closed interval holds no value of its floating-point type, the
/// nearest value meets it.
Judgement judge(const Clause& formula, const Valuation& values);
Judgement judge(const Comparison& comparison, const Valuation& values);
Judgement judge(const TaskMargin& task, const Valuation& values);
Judgement judge(const Bound& bound, const Valuation& values);

/// The same, with `bounds` in place of those of the formula's root. With none, it says whether the outputs
/// are unsafe wherever the inputs lie.
Judgement judge_within(std::span<const Bound> bounds, const Clause& formula, const Valuation& values);

/// For a model whose label decides: the judgement of its scores, made to agree with what the label gives. A
/// margin that has to fall below 0 still rises with the scores' own.
Judgement overruled(Judgement by_scores, bool holds);

/// Whether the inputs meet all that some disjunct asks of inputs alone, with `bounds` in place of the root's.
bool admits(std::span<const Bound> bounds, const Clause& formula, const Valuation& values);

/// The value of a postfix expression that has no variables.
double evaluate_constant(std::span<const Symbol> expression);

}  // namespace harrow
