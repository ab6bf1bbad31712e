#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "region/region.h"

namespace harrow {
namespace {

template <typename Add>
double fold_changes(const Ball& ball, std::span<const double> point, const Add& add) {
  double size = 0;
  for (size_t i = 0; i < point.size(); ++i) size = add(size, ball.change(point, i));
  return size;
}

class LinfRegion : public Region {
  [[nodiscard]] std::string_view name() const override { return "linf"; }
  [[nodiscard]] double distance(const Ball& ball, std::span<const double> point) const override {
    return fold_changes(ball, point, [](double size, double change) { return std::max(size, change); });
  }
  void project(const Ball& ball, std::span<double> point, double size) const override {
    for (size_t i = 0; i < point.size(); ++i) {
      const double most = size / ball.weights[i];
      point[i] = std::clamp(point[i], ball.centre[i] - most, ball.centre[i] + most);
    }
  }
};

class L2Region : public Region {
  [[nodiscard]] std::string_view name() const override { return "l2"; }
  [[nodiscard]] double distance(const Ball& ball, std::span<const double> point) const override {
    return std::sqrt(
        fold_changes(ball, point, [](double sum, double change) { return sum + change * change; }));
  }
};

class L1Region : public Region {
  [[nodiscard]] std::string_view name() const override { return "l1"; }
  [[nodiscard]] double distance(const Ball& ball, std::span<const double> point) const override {
    return fold_changes(ball, point, std::plus());
  }
};

/// Counts the inputs that change, each by any amount.
class L0Region : public Region {
  [[nodiscard]] std::string_view name() const override { return "l0"; }
  [[nodiscard]] double reach(double /*radius*/) const override {
    return std::numeric_limits<double>::infinity();
  }
  [[nodiscard]] double distance(const Ball& ball, std::span<const double> point) const override {
    return fold_changes(ball, point,
                        [](double count, double change) { return count + (change > 0 ? 1 : 0); });
  }
  void project(const Ball& ball, std::span<double> point, double size) const override {
    std::vector<size_t> order(point.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return ball.change(point, i); });
    for (const size_t i : std::span(order).subspan(static_cast<size_t>(size))) point[i] = ball.centre[i];
  }
};

}  // namespace

std::vector<std::unique_ptr<const Region>> lp_regions() {
  std::vector<std::unique_ptr<const Region>> regions;
  regions.push_back(std::make_unique<LinfRegion>());
  regions.push_back(std::make_unique<L2Region>());
  regions.push_back(std::make_unique<L1Region>());
  regions.push_back(std::make_unique<L0Region>());
  return regions;
}

}  // namespace harrow
