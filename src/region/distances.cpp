#include "region/distances.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace harrow {
namespace {

constexpr std::int64_t kWindow = 7;
/// Wang et al.'s constants, for a range of 1.
constexpr double kMeanFloor = 0.01 * 0.01;
constexpr double kVarianceFloor = 0.03 * 0.03;

/// The sums of x, y, x^2 + y^2 and xy over some pixels.
using Moments = std::array<double, 4>;

/// `whole` plus `part`, less two others: the step of a summed-area table, and the way to read one.
Moments combined(Moments whole, const Moments& part, const Moments& first, const Moments& second,
                 double sign) {
  for (size_t i = 0; i < whole.size(); ++i) whole[i] += sign * (part[i] - first[i] - second[i]);
  return whole;
}

double similarity(const Moments& sums, double count) {
  const double x = sums[0] / count;
  const double y = sums[1] / count;
  const double correction = count > 1 ? count / (count - 1) : 1;
  const double variances = correction * (sums[2] / count - x * x - y * y);
  const double covariance = correction * (sums[3] / count - x * y);
  return (2 * x * y + kMeanFloor) * (2 * covariance + kVarianceFloor) /
         ((x * x + y * y + kMeanFloor) * (variances + kVarianceFloor));
}

}  // namespace

Distances distances_between(std::span<const double> first, std::span<const double> second) {
  Distances distances;
  double squares = 0;
  for (size_t i = 0; i < first.size(); ++i) {
    const double gap = std::abs(first[i] - second[i]);
    distances.linf = std::max(distances.linf, gap);
    distances.changed += gap > Distances::kRounding ? 1 : 0;
    distances.l1 += gap;
    squares += gap * gap;
  }
  distances.l2 = std::sqrt(squares);
  distances.psnr = -10 * std::log10(squares / static_cast<double>(first.size()));
  return distances;
}

double ssim(std::span<const double> first, std::span<const double> second, const Frame& frame) {
  const std::int64_t side = std::min({kWindow, frame.height, frame.width});
  std::vector<Moments> table((frame.height + 1) * (frame.width + 1));
  const auto before = [&](std::int64_t row, std::int64_t column) -> Moments& {
    return table[row * (frame.width + 1) + column];
  };
  double total = 0;
  double windows = 0;
  for (std::int64_t channel = 0; channel < frame.channels; ++channel) {
    for (std::int64_t row = 1; row <= frame.height; ++row) {
      for (std::int64_t column = 1; column <= frame.width; ++column) {
        const double x = first[frame.index(channel, row - 1, column - 1)];
        const double y = second[frame.index(channel, row - 1, column - 1)];
        before(row, column) = combined({x, y, x * x + y * y, x * y}, before(row - 1, column - 1),
                                       before(row - 1, column), before(row, column - 1), -1);
        if (row < side || column < side) continue;
        total += similarity(combined(before(row, column), before(row - side, column - side),
                                     before(row - side, column), before(row, column - side), 1),
                            static_cast<double>(side * side));
        ++windows;
      }
    }
  }
  return total / windows;
}

std::string QualityLimits::shortfall(std::span<const double> shades, std::span<const double> original,
                                     const Frame& frame) const {
  if (const double psnr = distances_between(shades, original).psnr; min_psnr && psnr < *min_psnr)
    return fmt::format("its PSNR of {:.4g} dB is below --min-psnr", psnr);
  if (const double similarity = min_ssim ? ssim(shades, original, frame) : 1;
      similarity < min_ssim.value_or(0))
    return fmt::format("its SSIM of {:.4g} is below --min-ssim", similarity);
  return "";
}

}  // namespace harrow
