#pragma once

#include <span>
#include <vector>

#include "data/palette.h"
#include "data/raster.h"
#include "spec/spec.h"

namespace harrow {

/// The points that an 8-bit image can hold, in a model's units and type. The palette must outlive it.
struct Grid {
  const Palette& palette;
  ElementType type;

  [[nodiscard]] Levels nearest_levels(std::span<const double> point) const;
  [[nodiscard]] std::vector<double> point_of(const Levels& levels) const;
  [[nodiscard]] std::vector<double> nearest(std::span<const double> point) const {
    return point_of(nearest_levels(point));
  }

  /// `value`, or the level that it misses by no more than rounding.
  [[nodiscard]] double settled(size_t input, double value) const;

  /// `bound` with both ends moved inward to the grid. If it `is_computed`, and not written in a spec, a level
  /// that misses it by a rounding error is inside.
  [[nodiscard]] Bound snapped(const Bound& bound, bool is_computed) const;
};

}  // namespace harrow
