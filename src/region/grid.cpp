#include "region/grid.h"

#include <algorithm>
#include <cmath>

#include "spec/judge.h"

namespace harrow {
namespace {

/// In levels: more than float32 takes off an 8-bit value.
constexpr double kLevelRounding = 1e-3;

}  // namespace

Levels Grid::nearest_levels(std::span<const double> point) const {
  Levels levels(point.size());
  for (size_t i = 0; i < point.size(); ++i)
    levels[i] = static_cast<std::uint8_t>(
        nearest_value(ElementType::kUint8, Palette::kWhite * palette.shade(i, point[i])));
  return levels;
}

std::vector<double> Grid::point_of(const Levels& levels) const {
  std::vector<double> point(levels.size());
  for (size_t i = 0; i < point.size(); ++i)
    point[i] = nearest_value(type, palette.value_of_level(i, levels[i]));
  return point;
}

std::vector<double> Grid::nearest(std::span<const double> point) const {
  std::vector<double> rounded(point.size());
  for (size_t i = 0; i < point.size(); ++i) {
    const double level = nearest_value(ElementType::kUint16, top * palette.shade(i, point[i]));
    rounded[i] = nearest_value(type, value_of_level(i, std::min(level, top)));
  }
  return rounded;
}

double Grid::settled(size_t input, double value) const {
  const double level = top * palette.shade(input, value);
  return std::abs(level - std::round(level)) < kLevelRounding ? value_of_level(input, std::round(level))
                                                              : value;
}

Bound Grid::snapped(const Bound& bound, bool is_computed) const {
  const auto level_at = [&](double value) { return top * palette.shade(bound.input, value); };
  const auto value_of = [&](double level) { return nearest_value(type, value_of_level(bound.input, level)); };
  const auto is_inside = [&](double level) {
    const double value = value_of(level);
    return is_computed ||
           judge(Bound{0, bound.strict, bound.low, bound.high}, {{&value, 1}, {}, {&type, 1}}).holds;
  };
  double first = std::max(std::ceil(level_at(bound.low) - kLevelRounding), 0.0);
  double last = std::min(std::floor(level_at(bound.high) + kLevelRounding), top);
  if (first <= last && !is_inside(first)) ++first;
  if (first <= last && !is_inside(last)) --last;
  return first <= last ? Bound{bound.input, false, value_of(first), value_of(last)}
                       : Bound{bound.input, false, std::nextafter(bound.low, kInfinity), bound.low};
}

}  // namespace harrow
