#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace harrow {

/// The least and the greatest of some numbers, and whether all are whole.
struct Spread {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  bool is_whole = true;

  /// NaN changes nothing.
  void add(double value) { add({value, value, !(value > std::floor(value))}); }
  void add(const Spread& other) {
    *this = {std::min(low, other.low), std::max(high, other.high), is_whole && other.is_whole};
  }

  [[nodiscard]] bool lies_within(double least, double most) const { return low >= least && high <= most; }
  [[nodiscard]] bool is_binary() const { return is_whole && lies_within(0, 1); }
};

}  // namespace harrow
