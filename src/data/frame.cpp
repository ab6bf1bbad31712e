#include "data/frame.h"

#include <algorithm>
#include <cmath>

namespace harrow {
namespace {

constexpr std::int64_t kLeastFlatSide = 8;

bool is_colour(std::int64_t size) {
  return size == 1 || size == 3;
}

}  // namespace

bool has_channels_last(const Shape& shape, Layout layout) {
  return layout == Layout::kAuto ? shape.size() >= 3 && is_colour(shape.back()) && !is_colour(shape.end()[-3])
                                 : layout == Layout::kNhwc;
}

bool is_flat(const Shape& shape) {
  return shape.size() < 3 || std::ssize(shape) - std::ranges::count(shape, 1) < 2;
}

Frame last_axes(const Shape& shape, bool channels_last) {
  const auto end = shape.end();
  return channels_last ? Frame{end[-1], end[-3], end[-2], true} : Frame{end[-3], end[-2], end[-1], false};
}

Frame frame_of(const Shape& shape, bool channels_last, bool is_bgr) {
  const std::int64_t elements = element_count(shape);
  if (!is_flat(shape)) {
    Frame frame = last_axes(shape, channels_last);
    frame.is_bgr = is_bgr;
    return is_colour(frame.channels) && frame.channels * frame.height * frame.width == elements ? frame
                                                                                                : Frame{};
  }
  for (const std::int64_t channels : {1, 3}) {
    const std::int64_t side = std::llround(std::sqrt(elements / channels));
    if (side >= kLeastFlatSide && channels * side * side == elements)
      return {channels, side, side, channels_last, is_bgr};
  }
  return {};
}

void swap_red_and_blue(std::span<double> values, bool channels_last) {
  const Frame frame{3, 1, std::ssize(values) / 3, channels_last};
  for (std::int64_t pixel = 0; pixel < frame.width; ++pixel)
    std::swap(values[frame.index(0, 0, pixel)], values[frame.index(2, 0, pixel)]);
}

}  // namespace harrow
