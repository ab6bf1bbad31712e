#include "search/first_pass.h"

#include <algorithm>
#include <cmath>

namespace harrow {

FirstPass::FirstPass(const Domain& domain) {
  constexpr std::int64_t kPointsPerInput = 8;
  constexpr std::int64_t kBallFactor = 4;  // its best points are no corners
  constexpr double kPointsPerChoice = 16;  // where all inputs are whole numbers
  constexpr std::int64_t kPointsPerBox = 4;
  constexpr std::int64_t kMostPoints = 16384;
  constexpr float kLeastWidth =
      1e-4F;  // of the largest bound, or of 1; a narrower input's gain drowns in rounding
  const Disjuncts& disjuncts = domain.query().disjuncts();
  if (disjuncts.listable() && !disjuncts.share_one_box())
    boxes = static_cast<std::int64_t>(disjuncts.count());
  if (domain.is_text()) return;
  const Box& hull = *domain.hull();
  const std::vector<std::uint32_t>& whole = domain.query().spec().whole_inputs;
  float largest = 0;
  for (size_t input = 0; input < hull.lower.size(); ++input)
    largest = std::max(largest, std::max(-hull.lower[input], hull.upper[input]));
  largest = std::min(largest, 1.0F);
  double choices = domain.has_transforms() ? kInfinity : 1;
  for (std::uint32_t input = 0; input < hull.lower.size() && choices < kInfinity; ++input) {
    const float width = hull.upper[input] - hull.lower[input];
    if (width > 0) choices *= std::ranges::binary_search(whole, input) ? width + 1 : kInfinity;
  }
  for (size_t input = 0; input < hull.lower.size(); ++input)
    free_inputs += hull.upper[input] - hull.lower[input] > kLeastWidth * largest ? 1 : 0;
  const std::int64_t factor = hull.ball ? kBallFactor : 1;
  points = std::clamp(factor * kPointsPerInput * free_inputs, kLeastPoints, kMostPoints);
  points = static_cast<std::int64_t>(std::min(static_cast<double>(points), kPointsPerChoice * choices));
  points = std::max(points, kPointsPerBox * boxes);
}

}  // namespace harrow
