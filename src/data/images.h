#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace harrow {

/// Red, green and blue from 0 to 255, pixel by pixel and row by row.
struct Image {
  static constexpr std::int64_t kChannels = 3;

  std::int64_t height = 0;
  std::int64_t width = 0;
  std::vector<std::uint8_t> pixels;
};

/// Decodes an image as Pillow's convert("RGB") does: alpha, gamma and EXIF orientation are ignored. Grey of
/// 16 bits, which Pillow would clip, goes by its high byte. Throws InputError.
Image decode_image(std::string_view bytes, const std::string& file);

/// Scales `image` by `factor`, with antialiasing, and cuts `height` by `width` pixels out of
/// its middle. They must fit.
Image scale_and_crop(const Image& image, double factor, bool cubic, std::int64_t height, std::int64_t width);

}  // namespace harrow
