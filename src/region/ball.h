#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace harrow {

/// How the size of a perturbation is measured: the number of a Region. L0 counts the inputs that change, and
/// kEdits the characters of a text.
enum class Norm : std::uint8_t { kLinf, kL2, kL1, kL0, kEdits };

/// Whether the steppers keep a lane in such a ball. The host sees to any other.
constexpr bool is_stepped(Norm norm) {
  return norm <= Norm::kL0;
}

/// A sparse projection keeps only a few inputs of a step, so the step must be longer for any to move far.
constexpr float kL1Overshoot = 4;
constexpr float kL0Overshoot = 32;

/// The Euclidean length of the longest perturbation of size `radius` that moves no input by more than
/// `widest`, times the norm's overshoot. Steps are shares of it. Under L∞ it is how far one input may move.
float stride_in_ball(Norm norm, float radius, float widest);

/// The points within `radius` of `centre`.
struct Ball {
  /// A search keeps this share of the radius clear, so that a finding lies inside however it is measured.
  static constexpr double kClearance = 1e-5;
  /// A change below this share of an input's range is what a position's rounding leaves, and is undone.
  static constexpr float kDust = 1e-6F;

  Norm norm = Norm::kLinf;
  double radius = 0;
  /// In the model's own types.
  std::vector<double> centre;
  /// For each input, what a change of 1 counts for. It undoes the normalization.
  std::vector<float> weights;

  /// How far `point` is from the centre in one input, in the data's own units.
  [[nodiscard]] double change(std::span<const double> point, size_t input) const {
    return std::abs(point[input] - centre[input]) * weights[input];
  }
  /// Not a number if an input is none.
  [[nodiscard]] double distance_to(std::span<const double> point) const;
  [[nodiscard]] bool holds(std::span<const double> point) const { return distance_to(point) <= radius; }
  /// For the user: how `point` lies outside. Empty if it does not.
  [[nodiscard]] std::string excess_of(std::span<const double> point) const;
  /// The radius that a search uses.
  [[nodiscard]] double inner_radius() const {
    return norm == Norm::kL0 || norm == Norm::kEdits ? radius : radius * (1 - kClearance);
  }

  /// `point`, moved toward the centre until it is no farther than `size`, up to rounding.
  [[nodiscard]] std::vector<double> drawn_in(std::vector<double> point, double size) const;

  /// The first of ever nearer points that keeps half the clearance after `round`; the centre if none does.
  template <typename Round>
  [[nodiscard]] std::vector<double> fit(const std::vector<double>& point, const Round& round) const {
    constexpr double kGrowth = 3;
    double spare = kClearance;
    while (spare < 1) {
      std::vector<double> inside = round(drawn_in(point, inner_radius() * (1 + kClearance - spare)));
      if (distance_to(inside) <= (inner_radius() + radius) / 2) return inside;
      spare *= kGrowth;
    }
    return centre;
  }
};

}  // namespace harrow
