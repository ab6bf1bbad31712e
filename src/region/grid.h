#pragma once

#include <span>
#include <vector>

#include "data/palette.h"
#include "data/raster.h"
#include "spec/spec.h"

namespace harrow {

/// The points that an 8-bit image or a 16-bit sound can hold, in a model's units and type. The palette must
/// outlive it.
struct Grid {
  const Palette& palette;
  ElementType type;
  /// The highest level.
  double top = Palette::kWhite;

  /// These two are for images.
  [[nodiscard]] Levels nearest_levels(std::span<const double> point) const;
  [[nodiscard]] std::vector<double> point_of(const Levels& levels) const;
  [[nodiscard]] std::vector<double> nearest(std::span<const double> point) const;
  [[nodiscard]] double value_of_level(size_t input, double level) const {
    return palette.black(input) + palette.span(input) * level / top;
  }

  /// `value`, or the level that it misses by no more than rounding.
  [[nodiscard]] double settled(size_t input, double value) const;

  /// `bound` with both ends moved inward to the grid. If it `is_computed`, and not written in a spec, a level
  /// that misses it by a rounding error is inside.
  [[nodiscard]] Bound snapped(const Bound& bound, bool is_computed) const;
};

}  // namespace harrow
