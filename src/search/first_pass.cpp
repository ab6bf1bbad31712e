#include "search/first_pass.h"

#include <algorithm>

namespace harrow {

FirstPass::FirstPass(const Domain& domain, std::int64_t box_count) : boxes(box_count) {
  constexpr std::int64_t kPointsPerInput = 8;
  constexpr std::int64_t kPointsPerBox = 4;
  constexpr std::int64_t kMostPoints = 16384;
  const Box& hull = *domain.hull();
  for (size_t input = 0; input < hull.lower.size(); ++input)
    free_inputs += hull.lower[input] < hull.upper[input] ? 1 : 0;
  points = std::max(std::clamp(kPointsPerInput * free_inputs, kLeastPoints, kMostPoints), kPointsPerBox * boxes);
}

}  // namespace harrow
