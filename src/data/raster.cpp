#include "data/raster.h"

#include <algorithm>

#include "data/codecs/codecs.h"
#include "data/images.h"

namespace harrow {
namespace {

constexpr std::int64_t kLongestRow = 1 << 16;
constexpr int kJpegQuality = 75;

Frame canvas_for(const Frame& frame, size_t levels) {
  const auto count = static_cast<std::int64_t>(levels);
  return frame.is_image() ? frame
                          : Frame{1, (count + kLongestRow - 1) / kLongestRow, std::min(count, kLongestRow)};
}

Scanlines scanlines_of(const Levels& levels, const Frame& canvas) {
  Scanlines picture{canvas.height, canvas.width, canvas.channels,
                    Levels(canvas.height * canvas.width * canvas.channels)};
  for (std::int64_t i = 0; i < std::ssize(levels); ++i)
    picture.levels[i] = levels[canvas.index(i % canvas.channels, 0, i / canvas.channels)];
  return picture;
}

}  // namespace

std::string encode_png(const Levels& levels, const Frame& frame) {
  return png_file_of(scanlines_of(levels, canvas_for(frame, levels.size())));
}

std::string encode_jpeg(const Levels& levels, const Frame& frame) {
  return jpeg_file_of(scanlines_of(levels, frame), kJpegQuality);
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
