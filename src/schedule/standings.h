#pragma once

#include <cstddef>
#include <vector>

namespace harrow {

/// How many rows have come how near to a violation, in a size that does not grow with them. A row's *gap* is
/// the share of the way from its centre that is left, from 0 to 1. Its *place* is the number of nearer rows.
struct Standings {
  /// The weight of the row in `place` is kFront / (kFront + place). Each doubling of the place thus gets
  /// about as much work in all, as each round of successive halving does.
  static constexpr float kFront = 16;
  static float weight_at(float place) { return kFront / (kFront + place); }

  /// A row that has no gap yet goes before the others.
  static constexpr float kUnrankedWeight = 4;

  /// Counts `part` of a row.
  void add(float gap, float part);
  Standings& operator+=(const Standings& other);
  Standings& operator-=(const Standings& other);

  /// That of a row with this gap. The rows of a bin are taken to be spread evenly over it.
  [[nodiscard]] float place_of(float gap) const;
  [[nodiscard]] float rows() const { return before.back(); }
  /// Of all its rows.
  [[nodiscard]] double weight() const;

  /// Bins are narrower toward a gap of 0. The last holds the rows that have gained nothing.
  static constexpr size_t kBins = 128;
  /// The rows before each bin, and then all.
  std::vector<float> before = std::vector<float>(kBins + 1);
};

}  // namespace harrow
