#pragma once

#include <span>

#include "data/frame.h"

namespace harrow {

/// How far one point of shades is from another.
struct Distances {
  /// A smaller difference is rounding, and no change.
  static constexpr double kRounding = 1e-6;

  double linf = 0;
  double l2 = 0;
  double l1 = 0;
  std::int64_t changed = 0;
  /// In decibels; infinite for equal points.
  double psnr = 0;
};
Distances distances_between(std::span<const double> first, std::span<const double> second);

/// The mean structural similarity of two images of shades, over all windows of 7 by 7 pixels in each channel.
double ssim(std::span<const double> first, std::span<const double> second, const Frame& frame);

}  // namespace harrow
