#pragma once

#include <vector>

#include "model/onnx/operator.h"

namespace harrow {

/// How a kernel slides along one spatial axis.
struct Slide {
  std::int64_t input = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;
  std::int64_t after = 0;
  std::int64_t output = 1;

  [[nodiscard]] std::int64_t extent() const { return (kernel - 1) * dilation + 1; }
  /// The input element that `tap` reads for output `position`. It may lie in the padding.
  [[nodiscard]] std::int64_t source(std::int64_t position, std::int64_t tap) const {
    return position * stride - before + tap * dilation;
  }
};

/// A kernel laid over the spatial axes of an [N,C,...] value.
struct SlidingKernel {
  std::vector<Slide> slides;

  /// One member of each slide.
  [[nodiscard]] Shape each(std::int64_t Slide::* member) const;

  /// Whether the graph's own convolutions and pools can do it. One spatial axis counts as two.
  [[nodiscard]] bool is_planar() const { return slides.size() <= 2; }
  [[nodiscard]] Window window() const;

  /// Applies a planar op::Conv or op::Pool.
  [[nodiscard]] Formula apply(Operation operation, const Formula& x, std::int64_t channels) const;

  /// What each window sees, as [N, C, outputs, taps], with `fill` for the padding.
  [[nodiscard]] Formula patches(const Formula& x, float fill) const;
};

/// The strides, dilations and explicit padding of `call`, without the outputs.
SlidingKernel read_sliding(const Call& call, const Integers& kernel);

/// The same, with automatic padding settled, and the outputs.
SlidingKernel plan_sliding(const Call& call, const Integers& kernel);

}  // namespace harrow
