// The step rule that Chunk describes, for one input. A Number is a float of one lane, or a Highway vector of
// neighbouring lanes, as its `tag` says.
//
// A function is compiled for the instruction set under which it is defined. So this has no guard, and is
// included after step_rule.h inside a namespace for each instruction set.

#include "stepper/step_rule.h"

/// Moves by `length` along the sign of the momentum, and projects onto the box.
template <typename Tag, typename Number>
Number next_position(Tag tag, Number position, Number momentum, Number length) {
  const Number step = IfThenElseZero(momentum != Zero(tag), CopySign(length, momentum));
  return Clamp(position + step, Zero(tag), Set(tag, 1));
}

/// As point_at(), to the bit.
template <typename Number>
Number point_between(Number position, Number lower, Number upper) {
  return Clamp(MulAdd(position, upper, NegMulAdd(position, lower, lower)), lower, upper);
}

/// What brings the mean magnitude of a gradient to 1, or 0 if nothing does. `total` is their sum.
template <typename Tag, typename Index, typename Number>
Number scale_for(Tag tag, Index inputs, Number total) {
  const Number scale = Set(tag, static_cast<float>(inputs)) / total;
  return IfThenElseZero(IsFinite(scale), scale);
}

template <typename Tag, typename Number>
Number next_momentum(Tag tag, Number momentum, Number persistence, Number gradient, Number scale) {
  return MulAdd(momentum, persistence, IfThenElseZero(scale > Zero(tag), gradient * scale));
}

/// For a momentum that goes from `before` to `after`. A stride that is beyond its limits goes no farther.
template <typename Tag, typename Number>
Number next_stride(Tag tag, Number stride, Number before, Number after, Number growth, Number shrinkage) {
  const Number shortest = Min(stride, Set(tag, harrow::StepRule::kShortestStride));
  const Number longest = Max(stride, Set(tag, harrow::StepRule::kLongestStride));
  return Clamp(stride * IfThenElse(before * after < Zero(tag), shrinkage, growth), shortest, longest);
}
