#pragma once

#include "engine/simd/channels/onednn.h"

namespace harrow::simd::channels {

/// A 3 x 3 convolution by Winograd's F(4 x 4, 3 x 3). It makes each *tile* of 4 x 4 pixels with 36 products
/// in place of 144. Its rounding errors are about ten times those of plain sums.
class Winograd {
 public:
  static constexpr std::int64_t kTile = 4;
  static constexpr std::int64_t kPatch = 6;
  static constexpr std::int64_t kProducts = kPatch * kPatch;

  static bool covers(const Convolution& convolution);
  static std::int64_t tiles_along(std::int64_t pixels) { return (pixels + kTile - 1) / kTile; }

  Winograd(const Convolution& convolution, const Filter& filter);

  /// As a Convolver, but the `source` has the pixels for whole tiles.
  void operator()(const float* source, float* target) const;

 private:
  Convolution convolution_;
  Convolver products_;
};

}  // namespace harrow::simd::channels
