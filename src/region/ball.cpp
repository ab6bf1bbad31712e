#include "region/ball.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "region/region.h"

namespace harrow {

float stride_in_ball(Norm norm, float radius, float widest) {
  if (norm == Norm::kL1) return kL1Overshoot * std::sqrt(radius * std::min(radius, widest));
  return norm == Norm::kL0 ? kL0Overshoot * std::sqrt(radius) * widest : radius;
}

double Ball::distance_to(std::span<const double> point) const {
  const bool has_nan = std::ranges::any_of(point, [](double value) { return std::isnan(value); });
  return has_nan ? NAN : region_of(norm).distance(*this, point);
}

std::string Ball::excess_of(std::span<const double> point) const {
  if (holds(point)) return "";
  return fmt::format("its {} distance is {}, above {}", region_of(norm).name(), distance_to(point), radius);
}

std::vector<double> Ball::drawn_in(std::vector<double> point, double size) const {
  if (distance_to(point) > size) region_of(norm).project(*this, point, size);
  return point;
}

}  // namespace harrow
