#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/images.h"
#include "support/error.h"
#include "support/limits.h"

// One decoder for each format of image files. It is given a file that has its signature, and gives the first
// picture as Pillow's convert("RGB") does, or throws InputError.
namespace harrow {

struct ImageFile {
  std::string_view bytes;
  const std::string& name;

  const std::uint8_t* octets() const { return reinterpret_cast<const std::uint8_t*>(bytes.data()); }

  [[noreturn]] void damaged(std::string_view cause) const {
    reject(name, "the image is damaged ({}); copy it again", cause);
  }
  [[noreturn]] void cut_short() const { reject(name, "the image is cut short; copy it again"); }
  [[noreturn]] void unsupported(std::string_view what) const {
    reject(name, "{} cannot be read; save the image as PNG, or its values in a .npy file", what);
  }

  /// Comes before anything is allocated for a picture.
  void check_size(std::int64_t height, std::int64_t width) const {
    if (height <= 0 || width <= 0) damaged("it has no pixels");
    if (height > limits::kPixels / width)
      reject(name, "{} by {} pixels are more than {}; scale the image down", width, height, limits::kPixels);
  }
  Image black_image(std::int64_t height, std::int64_t width) const {
    check_size(height, width);
    return {height, width, std::vector<std::uint8_t>(height * width * Image::kChannels)};
  }
};

using Rgb = std::array<std::uint8_t, Image::kChannels>;

inline std::uint8_t* pixel_at(Image& image, std::int64_t row, std::int64_t column) {
  return &image.pixels[(row * image.width + column) * Image::kChannels];
}

Image decode_bmp(const ImageFile& file);
Image decode_gif(const ImageFile& file);
Image decode_jpeg(const ImageFile& file);
Image decode_netpbm(const ImageFile& file);
Image decode_png(const ImageFile& file);
Image decode_tiff(const ImageFile& file);
Image decode_webp(const ImageFile& file);

/// What an encoder takes: grey, or red, green and blue, pixel by pixel and row by row.
struct Scanlines {
  std::int64_t height;
  std::int64_t width;
  std::int64_t channels;
  std::vector<std::uint8_t> levels;
};

std::string jpeg_file_of(Scanlines picture, int quality);
std::string png_file_of(const Scanlines& picture);

}  // namespace harrow
