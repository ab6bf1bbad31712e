#include "diagnose/bands.h"

#include <cmath>
#include <numbers>

namespace harrow {
namespace {

/// Row-major.
struct Plane {
  Plane(std::int64_t height, std::int64_t width) : rows(height), columns(width), values(height * width) {}

  float& at(std::int64_t row, std::int64_t column) { return values[row * columns + column]; }

  std::int64_t rows, columns;
  Point values;
};

Plane operator*(const Plane& left, const Plane& right) {
  Plane product(left.rows, right.columns);
  for (std::int64_t row = 0; row < left.rows; ++row) {
    float* const sums = &product.at(row, 0);
    for (std::int64_t inner = 0; inner < left.columns; ++inner) {
      const float weight = left.values[row * left.columns + inner];
      const float* const terms = &right.values[inner * right.columns];
      if (weight == 0) continue;
      for (std::int64_t column = 0; column < right.columns; ++column) sums[column] += weight * terms[column];
    }
  }
  return product;
}

/// The lower half of the orthonormal DCT-II's waves along one axis.
struct Waves {
  explicit Waves(std::int64_t length) : by_row((length + 1) / 2, length), by_column(length, by_row.rows) {
    const auto size = static_cast<double>(length);
    for (std::int64_t wave = 0; wave < by_row.rows; ++wave) {
      for (std::int64_t place = 0; place < length; ++place) {
        const double angle =
            std::numbers::pi * (static_cast<double>(place) + 0.5) * static_cast<double>(wave) / size;
        by_row.at(wave, place) = by_column.at(place, wave) =
            static_cast<float>(std::sqrt((wave == 0 ? 1 : 2) / size) * std::cos(angle));
      }
    }
  }

  Plane by_row, by_column;
};

/// Of the low or the middle band.
Plane only_band(Plane spectrum, size_t band, const Frame& frame) {
  for (std::int64_t row = 0; row < spectrum.rows; ++row) {
    for (std::int64_t column = 0; column < spectrum.columns; ++column) {
      const double frequency = std::hypot(static_cast<double>(row) / static_cast<double>(frame.height),
                                          static_cast<double>(column) / static_cast<double>(frame.width));
      if (frequency >= 0.5 || (frequency < 0.25) != (band == 0)) spectrum.at(row, column) = 0;
    }
  }
  return spectrum;
}

}  // namespace

/// The high band, which has most of the waves, is what the others leave.
std::array<Point, kBandNames.size()> split_into_bands(const Point& image, const Frame& frame) {
  const Waves down(frame.height);
  const Waves across(frame.width);
  std::array<Point, kBandNames.size()> bands = {image, image, image};
  for (std::int64_t channel = 0; channel < frame.channels; ++channel) {
    const auto for_each_pixel = [&](const auto& visit) {
      for (std::int64_t row = 0; row < frame.height; ++row) {
        for (std::int64_t column = 0; column < frame.width; ++column)
          visit(row * frame.width + column, frame.index(channel, row, column));
      }
    };
    Plane pixels(frame.height, frame.width);
    for_each_pixel([&](size_t pixel, size_t input) { pixels.values[pixel] = image[input]; });
    const Plane spectrum = down.by_row * pixels * across.by_column;
    for (size_t band = 0; band < 2; ++band) {
      const Plane part = down.by_column * (only_band(spectrum, band, frame) * across.by_row);
      for_each_pixel(
          [&](size_t pixel, size_t input) { bands[2][input] -= bands[band][input] = part.values[pixel]; });
    }
  }
  return bands;
}

}  // namespace harrow
