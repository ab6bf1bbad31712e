#include "data/raster.h"

#include <algorithm>
#include <memory>

#include "data/images.h"
#include "data/leptonica.h"
#include "harrow/error.h"

namespace harrow {
namespace {

constexpr std::int64_t kLongestRow = 1 << 16;
constexpr int kJpegQuality = 75;

Frame canvas_for(const Frame& frame, size_t levels) {
  const auto count = static_cast<std::int64_t>(levels);
  return frame.is_image() ? frame
                          : Frame{1, (count + kLongestRow - 1) / kLongestRow, std::min(count, kLongestRow)};
}

/// `write` is one of Leptonica's functions.
template <typename Write>
std::string encoded(const Levels& levels, const Frame& canvas, const Write& write) {
  prepare_leptonica();
  const bool grey = canvas.channels == 1;
  const Picture picture(
      pixCreate(static_cast<int>(canvas.width), static_cast<int>(canvas.height), grey ? 8 : 32));
  for (std::int64_t pixel = 0; picture && pixel * canvas.channels < std::ssize(levels); ++pixel) {
    const auto level = [&](std::int64_t channel) { return levels[canvas.index(channel, 0, pixel)]; };
    const auto column = static_cast<int>(pixel % canvas.width);
    const auto row = static_cast<int>(pixel / canvas.width);
    grey ? pixSetPixel(picture.get(), column, row, level(0))
         : pixSetRGBPixel(picture.get(), column, row, level(0), level(1), level(2));
  }
  l_uint8* bytes = nullptr;
  size_t size = 0;
  const bool failed = write(&bytes, &size, picture.get()) != 0;
  const std::unique_ptr<l_uint8, decltype(&lept_free)> owner(bytes, lept_free);
  if (failed) throw InputError("cannot encode an image of this size");
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace

std::string encode_png(const Levels& levels, const Frame& frame) {
  return encoded(levels, canvas_for(frame, levels.size()), [](l_uint8** bytes, size_t* size, PIX* picture) {
    return pixWriteMemPng(bytes, size, picture, 0);
  });
}

std::string encode_jpeg(const Levels& levels, const Frame& frame) {
  return encoded(levels, frame, [](l_uint8** bytes, size_t* size, PIX* picture) {
    return pixWriteMemJpeg(bytes, size, picture, kJpegQuality, 0);
  });
}

Levels decode_levels(const std::string& file, const Frame& frame, size_t count) {
  const Frame canvas = canvas_for(frame, count);
  const Image image = decode_image(file, "an encoded finding");
  Levels levels(count);
  for (std::int64_t i = 0; i < std::ssize(levels); ++i) {
    const std::int64_t pixel = i / canvas.channels;
    levels[canvas.index(i % canvas.channels, 0, pixel)] =
        image.pixels.at(pixel * Image::kChannels + i % canvas.channels);
  }
  return levels;
}

}  // namespace harrow
