#pragma once

#include "model/kinks.h"
#include "torch/aten.h"

// The smoothed slopes of model/kinks.h, in LibTorch. The first axis of each value is the lane.
namespace harrow {

struct Smoothing {
  /// One kink's width in each lane, as [lane][1].
  at::Tensor width;
  /// The width is known to be 0 in every lane, so LibTorch's own gradient will do.
  bool is_sharp = false;
};

/// One number for each lane, shaped to broadcast against `like`.
at::Tensor for_each_lane(const at::Tensor& numbers, const at::Tensor& like);

/// The gradient of `x`, from that of its image. `function` bends or rounds, and is no plain ReLU.
at::Tensor pass_back_smoothly(const op::Unary& function, const at::Tensor& gradient, const at::Tensor& x,
                              const Smoothing& smoothing);
at::Tensor pass_back_smoothly(const op::Step& levels, const at::Tensor& gradient, const at::Tensor& x,
                              const Smoothing& smoothing);

/// The gradient of `operands`, from that of their `maxima` along `axes`, which those two keep with size 1.
at::Tensor share_among(const at::Tensor& operands, at::IntArrayRef axes, const at::Tensor& maxima,
                       const at::Tensor& gradient, const Smoothing& smoothing);

/// The softmax over the last axis whose slopes stand in for the true ones.
at::Tensor softened_softmax(const at::Tensor& x, const Smoothing& smoothing);

}  // namespace harrow
