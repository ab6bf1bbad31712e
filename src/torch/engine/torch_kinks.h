#pragma once

#include <vector>

#include "model/kinks.h"
#include "torch/aten.h"

// The smoothed slopes of model/kinks.h, in LibTorch. The first axis of each value is the lane.
namespace harrow {

/// One kink's width in each lane, and what ramps need of it. Each is [lane][1].
struct Smoothing {
  at::Tensor width, steepness;
  /// A half, but 0 where the width is.
  at::Tensor at_zero;
  /// The width is known to be 0 in every lane, so LibTorch's own gradient will do.
  bool is_sharp = false;
};

/// One for each row of `widths`, which is [row][lane][1]. It takes the same few kernels for any number.
std::vector<Smoothing> smoothings_of(const at::Tensor& widths);

/// `function` bends or rounds. The result is a new tensor, or one that broadcasts against `x`.
at::Tensor smoothed_slope(const op::Unary& function, const at::Tensor& x, const Smoothing& smoothing);
at::Tensor smoothed_slope(const op::Step& levels, const at::Tensor& x, const Smoothing& smoothing);

/// Each operand's share of the gradient of a maximum along `axis`.
at::Tensor shares_of_maximum(const at::Tensor& operands, std::int64_t axis, const Smoothing& smoothing);

/// The softmax over the last axis whose slopes stand in for the true ones.
at::Tensor softened_softmax(const at::Tensor& x, const Smoothing& smoothing);

}  // namespace harrow
