#include "data/sample_format.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "data/frame.h"
#include "data/palette.h"
#include "support/error.h"

namespace harrow {
namespace {

/// `value_of` each of `items`, which are a matrix with so many `rows`, column by column.
template <typename Item, typename ValueOf>
std::vector<double> by_columns(std::span<const Item> items, size_t rows, const ValueOf& value_of) {
  const size_t columns = items.size() / rows;
  std::vector<double> values(items.size());
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column)
      values[column * rows + row] = value_of(items[row * columns + column]);
  }
  return values;
}

/// The same for 8-bit levels, which it spreads over the format's range.
std::vector<double> spread(std::span<const std::uint8_t> levels, size_t rows, const SampleFormat& format) {
  const double low = format.range.at(0);
  const double high = format.range.at(1);
  std::array<double, UINT8_MAX + 1> values{};
  for (size_t level = 0; level < values.size(); ++level)
    values[level] = std::min(low + (high - low) * static_cast<double>(level) / Palette::kWhite, high);
  return by_columns(levels, rows, [&](std::uint8_t level) { return values[level]; });
}

std::vector<double> in_channel_order(std::vector<double> values, const SampleFormat& format) {
  if (format.is_bgr) swap_red_and_blue(values, format.channels_last);
  return values;
}

/// A model with a flat input takes images as they are.
Frame frame_for(const SampleFormat& format, const Image& image) {
  return is_flat(format.shape)
             ? Frame{element_count(format.shape) / (image.height * image.width), image.height, image.width}
             : last_axes(format.shape, format.channels_last);
}

}  // namespace

Shape own_shape(const SampleFormat& format, const Image& image) {
  const std::int64_t shorter = std::min(image.height, image.width);
  const std::int64_t wanted = format.resize == 0 ? shorter : format.resize;
  Shape shape = format.shape;
  const auto rows = shape.end() - (format.channels_last ? 3 : 2);
  rows[0] = image.height * wanted / shorter;
  rows[1] = image.width * wanted / shorter;
  return shape;
}

std::vector<double> image_sample(const SampleFormat& format, const Image& image, const std::string& file) {
  const Frame frame = frame_for(format, image);
  const auto [channels, height, width] = std::tuple(frame.channels, frame.height, frame.width);
  if ((channels != 1 && channels != Image::kChannels) ||
      channels * height * width != element_count(format.shape)) {
    reject(file, "an image of {} by {} pixels does not fit the model's input {}; check --layout", image.width,
           image.height, to_string(format.shape));
  }
  const auto ratio = [](std::int64_t wanted, std::int64_t given) {
    return static_cast<double>(wanted) / static_cast<double>(given);
  };
  const double least = std::max(ratio(height, image.height), ratio(width, image.width));
  const double factor =
      format.resize == 0 ? least : ratio(format.resize, std::min(image.height, image.width));
  if (factor < least)
    reject(file, "with --resize {}, the image is smaller than the model's {} by {} pixels", format.resize,
           width, height);
  std::vector<std::uint8_t> pixels = scale_and_crop(image, factor, format.cubic, height, width).pixels;
  if (channels == 1) {  // the luma of ITU-R BT.601
    for (size_t i = 0; i < pixels.size(); i += 3) {
      pixels[i / 3] = static_cast<std::uint8_t>(
          std::lround(0.299 * pixels[i] + 0.587 * pixels[i + 1] + 0.114 * pixels[i + 2]));
    }
    pixels.resize(pixels.size() / 3);
  }
  return in_channel_order(spread(pixels, format.channels_last ? 1 : height * width, format), format);
}

std::vector<double> array_sample(const SampleFormat& format, const Tensor& sample, const std::string& file) {
  const auto values_by = [&](size_t rows) {
    const std::span levels(reinterpret_cast<const std::uint8_t*>(sample.bytes.data()), sample.bytes.size());
    if (sample.type == ElementType::kUint8 && !format.keeps_bytes)
      return in_channel_order(spread(levels, rows, format), format);
    return in_channel_order(
        rows == 1 ? sample.values() : by_columns<double>(sample.values(), rows, std::identity()), format);
  };
  const Shape given = squeezed(sample.shape);
  const Shape wanted = squeezed(format.shape);
  if (element_count(given) == element_count(wanted)) {
    if (given == wanted || given.size() == 1 || wanted.size() == 1) return values_by(1);
    if (given.size() == 3 && wanted == Shape{given[2], given[0], given[1]})
      return values_by(given[0] * given[1]);
    if (given.size() == 3 && wanted == Shape{given[1], given[2], given[0]}) return values_by(given[0]);
  }
  reject(file, "a sample has shape {}, but the model takes {}; the first axis must count the samples",
         to_string(sample.shape), to_string(format.shape));
}

}  // namespace harrow
