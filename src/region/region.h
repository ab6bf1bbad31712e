#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "region/ball.h"

namespace harrow {

/// A kind of neighbourhood: what a sample may become within a radius. It has no state, so all rows share it.
class Region {
 public:
  Region() = default;
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  virtual ~Region() = default;

  /// The value of `--norm` that chooses it.
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// How far one value may move, in the data's own units.
  [[nodiscard]] virtual double reach(double radius) const { return radius; }

  /// The exact check: a finding's distance from the ball's centre is at most the radius. No value is NaN.
  [[nodiscard]] virtual double distance(const Ball& ball, std::span<const double> point) const = 0;

  /// Moves `point`, which lies farther away, to a distance of `size`. By default it goes straight toward the
  /// centre, which suits any norm.
  virtual void project(const Ball& ball, std::span<double> point, double size) const;
};

const Region& region_of(Norm norm);

/// Makes one more kind known, before any search begins.
Norm add_region(std::unique_ptr<const Region> region);

/// The values of `--norm`.
std::vector<std::string> norm_names();

/// Throws InputError for an unknown one.
Norm norm_named(std::string_view name);

/// Those that Norm names, in its order.
std::vector<std::unique_ptr<const Region>> lp_regions();
std::unique_ptr<const Region> make_edit_region();

}  // namespace harrow
