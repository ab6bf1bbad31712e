#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "model/graph.h"

// The rules of op::Lookup and op::Rank that both layouts follow.
namespace harrow::simd {

/// The entries between which a lookup's slope is taken; see Kink. Equal ones give none.
inline std::pair<std::int64_t, std::int64_t> entries_around(const op::Lookup& lookup, std::int64_t entry,
                                                            float width) {
  const std::int64_t last = lookup.size - 1;
  const auto reach = static_cast<std::int64_t>(std::fmin(std::ceil(width), static_cast<float>(last)));
  return {std::max<std::int64_t>(entry - reach, 0), std::min(entry + reach, last)};
}

/// Finds the greatest elements of rows of one length.
class Ranking {
 public:
  explicit Ranking(size_t length) : order_(length) {}

  /// Of the row whose elements `value_at` gives.
  template <typename ValueAt>
  void find(std::int64_t count, const ValueAt& value_at) {
    for (int i = 0; i < std::ssize(order_); ++i)
      order_[i] = {std::isnan(value_at(i)) ? -INFINITY : -value_at(i), i};
    std::ranges::partial_sort(order_, order_.begin() + count);
  }
  [[nodiscard]] float index_in(std::int64_t place) const { return static_cast<float>(order_[place].second); }

 private:
  std::vector<std::pair<float, int>> order_;
};

}  // namespace harrow::simd
