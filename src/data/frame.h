#pragma once

#include <cstdint>
#include <span>

#include "support/tensors.h"

namespace harrow {

/// How a model's input holds an image. All sizes are 0 if it holds none.
struct Frame {
  std::int64_t channels = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  bool channels_last = false;
  /// It holds blue first. The `channel` of index() counts from red all the same.
  bool is_bgr = false;

  [[nodiscard]] bool is_image() const { return channels > 0; }
  [[nodiscard]] size_t index(std::int64_t channel, std::int64_t row, std::int64_t column) const {
    const std::int64_t pixel = row * width + column;
    const std::int64_t held = is_bgr ? channels - 1 - channel : channel;
    return channels_last ? pixel * channels + held : held * height * width + pixel;
  }
  [[nodiscard]] std::int64_t channel_of(size_t index) const {
    return static_cast<std::int64_t>(channels_last ? index % channels : index / (height * width));
  }
};

/// The values of `--layout`. kAuto looks for an axis of size 1 or 3.
enum class Layout : std::uint8_t { kAuto, kNchw, kNhwc, kFlat };

bool has_channels_last(const Shape& shape, Layout layout);

/// Whether `shape` has no axes for rows and columns.
bool is_flat(const Shape& shape);

/// The last three axes of a shape that is not flat.
Frame last_axes(const Shape& shape, bool channels_last);

/// The image of one or three channels that `shape` holds. A flat one holds a square of at least 8 by 8
/// pixels, if it has that many values.
Frame frame_of(const Shape& shape, bool channels_last, bool is_bgr = false);

/// Swaps red and blue in the `values` of a colour image.
void swap_red_and_blue(std::span<double> values, bool channels_last);

}  // namespace harrow
