#include "spec/ball.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace harrow {

Norm norm_named(std::string_view name) {
  return static_cast<Norm>(std::ranges::find(kNormNames, name) - kNormNames.begin());
}

float stride_in_ball(Norm norm, float radius, float widest) {
  if (norm == Norm::kL1) return kL1Overshoot * std::sqrt(radius * std::min(radius, widest));
  return norm == Norm::kL0 ? kL0Overshoot * std::sqrt(radius) * widest : radius;
}

double Ball::distance_to(std::span<const double> point) const {
  double size = 0;
  for (size_t i = 0; i < point.size(); ++i) {
    const double change = std::abs(point[i] - centre[i]) * weights[i];
    if (std::isnan(change)) return change;
    switch (norm) {
      case Norm::kLinf: size = std::max(size, change); break;
      case Norm::kL2: size += change * change; break;
      case Norm::kL1: size += change; break;
      case Norm::kL0: size += change > 0 ? 1 : 0; break;
    }
  }
  return norm == Norm::kL2 ? std::sqrt(size) : size;
}

std::vector<double> Ball::drawn_in(std::vector<double> point, double size) const {
  const double distance = distance_to(point);
  if (!(distance > size)) return point;
  if (norm == Norm::kL0) {
    std::vector<size_t> order(point.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](size_t i) { return std::abs(point[i] - centre[i]) * weights[i]; });
    for (const size_t i : std::span(order).subspan(static_cast<size_t>(size))) point[i] = centre[i];
    return point;
  }
  for (size_t i = 0; i < point.size(); ++i) {
    point[i] = norm == Norm::kLinf
                   ? std::clamp(point[i], centre[i] - size / weights[i], centre[i] + size / weights[i])
                   : std::lerp(centre[i], point[i], size / distance);
  }
  return point;
}

}  // namespace harrow
