#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "support/tensors.h"

namespace harrow {

/// How a kernel slides over the last two axes of an [N,C,H,W] value. The padding after the end is whatever
/// the output's shape calls for.
struct Window {
  using Pair = std::array<std::int64_t, 2>;
  Pair kernel{1, 1};
  Pair stride{1, 1};
  Pair dilation{1, 1};
  Pair pad_before{0, 0};

  [[nodiscard]] std::int64_t taps() const { return kernel[0] * kernel[1]; }
  /// The input elements that the kernel spans along `axis` (0 or 1).
  [[nodiscard]] std::int64_t extent(size_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
};

/// Output pixel `output` reads input pixel `input` through element `tap` of the kernel. All are row-major.
struct Link {
  int output;
  int tap;
  int input;
};

/// Every link that does not fall on padding, by rising output and then tap.
std::vector<Link> links_of(const Window& window, const Shape& input, const Shape& output);

}  // namespace harrow
