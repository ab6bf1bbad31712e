#pragma once

#include <functional>

#include "model/graph.h"

namespace harrow::simd::channels {

/// A convolution's weights, as [group][output][input][tap], or as [group][input][output][tap].
struct Filter {
  Floats weights;
  bool has_outputs_first = true;
};

/// Of pictures whose channels are innermost. A dense layer is one whose window is a single pixel.
struct Convolution {
  /// Each output pixel is made from the input pixel in its place.
  [[nodiscard]] bool is_pointwise() const;
  [[nodiscard]] std::int64_t pixels() const { return images * output[0] * output[1]; }
  [[nodiscard]] std::int64_t weights() const { return depth / groups * width * window.taps(); }
  /// The input pixels along `axis` that the output needs, padding included.
  [[nodiscard]] std::int64_t reach(size_t axis) const {
    return (output[axis] - 1) * window.stride[axis] + window.extent(axis);
  }

  std::int64_t images = 1;
  Window::Pair input{1, 1};
  Window::Pair output{1, 1};
  /// The channels of an input pixel, and of an output pixel.
  std::int64_t depth = 1;
  std::int64_t width = 1;
  std::int64_t groups = 1;
  Window window;
  /// It is called when the weights are first needed.
  std::function<Filter()> filter;
  /// May be null.
  Floats bias;
  /// It is of the forward pass, where bytes need an anchor.
  bool is_forward = false;
  /// Sums of small whole numbers must come out exact, as a sign or a rounding follows.
  bool keeps_ties = false;
  /// Each input is -1, 0 or 1.
  bool reads_signs = false;
};

/// A strided convolution treats all input pixels alike whose coordinates leave the same remainders, their
/// *phases*. These are `count` neighbouring phases on each axis.
struct Phases {
  Window::Pair first{0, 0};
  Window::Pair count{1, 1};
};

/// Takes the gradient of a convolution's output to that of the input pixels in these `phases`, with a stride
/// of 1. Its channels are [phase][channel]. A convolution with groups takes one phase at a time.
Convolution transpose_of(const Convolution& convolution, const Phases& phases);

}  // namespace harrow::simd::channels
