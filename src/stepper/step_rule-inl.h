// The step rule that Chunk describes, for the input at place `at` of the arrays. A Number is a float of one
// lane, or a Highway vector of neighbouring lanes, as its `tag` says.
//
// A function is compiled for the instruction set under which it is defined. So this has no guard, and is
// included after step_rule.h inside a namespace for each instruction set.

#include "stepper/step_rule.h"

/// Moves by `size` strides along the sign of the momentum, and projects onto the box. Returns the position.
template <typename Tag, typename Index, typename Number>
Number take_step(Tag tag, const harrow::LaneArrays& arrays, Index at, Number size) {
  const Number momentum = Load(tag, arrays.momentum + at);
  const Number length = size * Load(tag, arrays.stride + at);
  const Number step = IfThenElseZero(momentum != Zero(tag), CopySign(length, momentum));
  const Number position = Clamp(Load(tag, arrays.position + at) + step, Zero(tag), Set(tag, 1));
  Store(position, tag, arrays.position + at);
  return position;
}

/// As point_at(), to the bit.
template <typename Number>
Number point_between(Number position, Number lower, Number upper) {
  return Clamp(MulAdd(position, upper, NegMulAdd(position, lower, lower)), lower, upper);
}

/// Zeroes the gradient of an input whose bounds are equal.
template <typename Tag, typename Index, typename Number>
Number unless_pinned(Tag tag, const harrow::LaneArrays& arrays, Index at, Number gradient) {
  return IfThenElseZero(Load(tag, arrays.lower + at) != Load(tag, arrays.upper + at), gradient);
}

/// What brings the mean magnitude of a gradient to 1, or 0 if nothing does. `total` is their sum.
template <typename Tag, typename Index, typename Number>
Number scale_for(Tag tag, Index inputs, Number total) {
  const Number scale = Set(tag, static_cast<float>(inputs)) / total;
  return IfThenElseZero(IsFinite(scale), scale);
}

/// Adds the gradient to the momentum. Returns whether that has turned.
template <typename Tag, typename Index, typename Number>
auto add_gradient(Tag tag, const harrow::LaneArrays& arrays, Index at, Number gradient, Number scale,
                  Number persistence) {
  const Number before = Load(tag, arrays.momentum + at);
  const Number after = MulAdd(before, persistence, IfThenElseZero(scale > Zero(tag), gradient * scale));
  Store(after, tag, arrays.momentum + at);
  return before * after < Zero(tag);
}

/// A stride that is beyond its limits goes no farther.
template <typename Tag, typename Index, typename Mask, typename Number>
void adapt_stride(Tag tag, const harrow::LaneArrays& arrays, Index at, Mask turned, Number growth,
                  Number shrinkage) {
  const Number stride = Load(tag, arrays.stride + at);
  const Number shortest = Min(stride, Set(tag, harrow::StepRule::kShortestStride));
  const Number longest = Max(stride, Set(tag, harrow::StepRule::kLongestStride));
  Store(Clamp(stride * IfThenElse(turned, shrinkage, growth), shortest, longest), tag, arrays.stride + at);
}
