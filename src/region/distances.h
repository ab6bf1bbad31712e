#pragma once

#include <optional>
#include <span>
#include <string>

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

/// `--min-psnr` and `--min-ssim`.
struct QualityLimits {
  std::optional<double> min_psnr, min_ssim;

  [[nodiscard]] bool any() const { return min_psnr || min_ssim; }
  /// How an image of `shades` falls below them, against its `original`; empty if it does not.
  [[nodiscard]] std::string shortfall(std::span<const double> shades, std::span<const double> original,
                                      const Frame& frame) const;
};

}  // namespace harrow
