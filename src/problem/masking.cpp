#include "problem/masking.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/random.h"

namespace harrow {
namespace {

constexpr size_t kPoints = 8;
/// Of each input's range.
constexpr float kStep = 0.01F;
/// Of the outputs' size. A smaller change may be rounding.
constexpr double kNoticeable = 1e-4;

}  // namespace

std::string masking_of(Engine& engine, const Box& box) {
  if (!engine.has_gradients() || box.lower == box.upper || !box.constraints.empty()) return "";
  const size_t inputs = box.lower.size();
  const auto outputs = static_cast<size_t>(engine.dimensions().outputs);
  Random random(1);
  std::vector<float> points(kPoints * inputs);
  for (size_t i = 0; i < points.size(); ++i)
    points[i] = point_at(random.uniform(), box.lower[i % inputs], box.upper[i % inputs]);
  std::vector<float> weights(kPoints * outputs);
  std::ranges::generate(weights, [&] { return random.normal(); });
  std::vector<float> before(weights.size());
  std::vector<float> gradients(points.size());
  std::vector<float> widths;  // whole-numbered inputs are no defence
  for (size_t point = 0; point < kPoints; ++point) {
    for (const Kink& kink : engine.dimensions().kinks) widths.push_back(kink.is_cast ? 1 : 0);
  }
  if (std::ranges::count(widths, 1) == 0) widths.clear();
  engine.evaluate({kPoints, points, before, gradients, weights, widths});

  std::vector<bool> sloped(kPoints, false);
  for (size_t i = 0; i < points.size(); ++i) {
    const float width = box.upper[i % inputs] - box.lower[i % inputs];
    if (!std::isfinite(gradients[i] * width) || gradients[i] * width == 0) continue;
    sloped[i / inputs] = true;
    points[i] += std::copysign(kStep * width, gradients[i]);
  }
  if (std::ranges::count(sloped, true) == 0) {
    const bool constant =
        std::equal(before.begin() + static_cast<std::ptrdiff_t>(outputs), before.end(), before.begin());
    return constant ? ""
                    : fmt::format(
                          "the true gradient is zero or not finite at all of {} points, though their outputs "
                          "differ",
                          kPoints);
  }
  std::vector<float> after(weights.size());
  engine.evaluate({kPoints, points, after});
  size_t falls = 0;
  for (size_t point = 0; point < kPoints; ++point) {
    double gain = 0;
    double size = 0;
    for (size_t i = point * outputs; i < (point + 1) * outputs; ++i) {
      gain += weights[i] * (after[i] - before[i]);
      size += std::abs(weights[i] * before[i]);
    }
    falls += gain < -kNoticeable * size ? 1 : 0;
  }
  return 2 * falls < kPoints
             ? ""
             : fmt::format("a small step up the gradient leads down at {} of {} points", falls, kPoints);
}

}  // namespace harrow
