#pragma once

#include <optional>
#include <span>
#include <valarray>
#include <vector>

#include "engine/simd/program.h"

namespace harrow::simd {

/// What a box of inputs settles about a program's first layer. That layer has no dead sources to skip, but
/// its pinned inputs are constants, and many of its neurons cannot turn on anywhere in the box.
struct Fold {
  /// Nothing if it would not pay.
  static std::optional<Fold> of(const Program& program, std::span<const float> lower,
                                std::span<const float> upper);

  /// By slot, for those before the layer's own: whether an input that is not pinned moves it.
  std::valarray<bool> varies;
  /// Of the layer's sources.
  float varying_share = 1;
  /// The layer's first slot, from which these two count.
  int first = 0;
  /// With the share of the sources that do not vary.
  std::vector<float> bias;
  /// No value before the ReLU exceeds this. Infinite for a layer that has none.
  std::vector<float> ceilings;
};

}  // namespace harrow::simd
