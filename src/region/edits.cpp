#include <algorithm>
#include <limits>
#include <numeric>

#include "region/region.h"
#include "support/unicode.h"

namespace harrow {
namespace {

/// Levenshtein's distance, if that is at most `band`, and else some number above that.
size_t distance_within(std::u32string_view from, std::u32string_view to, size_t band) {
  std::vector<size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    const size_t first = std::min(i > band ? i - band : 1, to.size() + 1);
    size_t diagonal = std::exchange(costs[first - 1], first == 1 ? i : band + 1);
    for (size_t j = first; j <= std::min(i + band, to.size()); ++j) {
      const size_t changed = diagonal + (from[i - 1] == to[j - 1] ? 0 : 1);
      diagonal = std::exchange(costs[j], std::min({changed, costs[j] + 1, costs[j - 1] + 1}));
    }
  }
  return costs.back();
}

/// Counts the characters that are inserted into a text, deleted or changed.
class EditRegion : public Region {
  [[nodiscard]] std::string_view name() const override { return "edits"; }
  [[nodiscard]] double reach(double /*radius*/) const override {
    return std::numeric_limits<double>::infinity();
  }

  /// The band doubles, so a long text with few edits takes little time.
  [[nodiscard]] double distance(const Ball& ball, std::span<const double> point) const override {
    const std::u32string from = text_at(ball.centre);
    const std::u32string to = text_at(point);
    for (size_t band = 1 + std::max(from.size(), to.size()) - std::min(from.size(), to.size());; band *= 2) {
      if (const size_t edits = distance_within(from, to, band); edits <= band)
        return static_cast<double>(edits);
    }
  }

  void project(const Ball& ball, std::span<double> point, double /*size*/) const override {
    std::ranges::copy(ball.centre, point.begin());
  }
};

}  // namespace

std::unique_ptr<const Region> make_edit_region() {
  return std::make_unique<EditRegion>();
}

}  // namespace harrow
