#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "region/box.h"

namespace harrow {

/// The intervals into which the thresholds of a model's trees cut one input's range. All points of one give
/// the same outputs, so the narrow ones matter as much as the wide.
class ThresholdCells {
 public:
  ThresholdCells() = default;
  /// `thresholds` rise, and must outlive it. One at an end leaves that end a cell of its own.
  ThresholdCells(std::span<const float> thresholds, float lower, float upper) : lower_(lower), upper_(upper) {
    const float doubt =
        1e-6F * std::max(std::abs(lower), std::abs(upper));  // the model scales with other rounding
    cuts_ = {std::ranges::lower_bound(thresholds, lower - doubt),
             std::ranges::upper_bound(thresholds, upper + doubt)};
  }

  [[nodiscard]] size_t count() const { return cuts_.size() + 1; }

  [[nodiscard]] size_t cell_at(float position) const {
    return std::ranges::lower_bound(cuts_, point_at(position, lower_, upper_)) - cuts_.begin();
  }

  /// A position in it: an end of the range if it has one, which also suits a whole number, and else its
  /// middle.
  [[nodiscard]] float position_in(size_t cell) const {
    if (cell == 0 || cell == cuts_.size()) return cell == 0 ? 0 : 1;
    return position_of((double{cuts_[cell - 1]} + cuts_[cell]) / 2, lower_, upper_);
  }

 private:
  std::span<const float> cuts_;
  float lower_ = 0;
  float upper_ = 0;
};

}  // namespace harrow
