#include "model/window.h"

namespace harrow {

std::vector<Link> links_of(const Window& window, const Shape& input, const Shape& output) {
  std::vector<Link> links;
  for (std::int64_t pixel = 0; pixel < output[2] * output[3]; ++pixel) {
    const std::int64_t top = pixel / output[3] * window.stride[0] - window.pad_before[0];
    const std::int64_t left = pixel % output[3] * window.stride[1] - window.pad_before[1];
    for (std::int64_t tap = 0; tap < window.taps(); ++tap) {
      const std::int64_t row = top + tap / window.kernel[1] * window.dilation[0];
      const std::int64_t column = left + tap % window.kernel[1] * window.dilation[1];
      if (row < 0 || row >= input[2] || column < 0 || column >= input[3]) continue;
      links.push_back(
          {static_cast<int>(pixel), static_cast<int>(tap), static_cast<int>(row * input[3] + column)});
    }
  }
  return links;
}

}  // namespace harrow
