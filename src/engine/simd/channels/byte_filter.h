#pragma once

#include <optional>

#include "engine/simd/channels/convolution.h"

namespace harrow::simd::channels {

/// A Filter in signed bytes. Each weight is its byte times its input's unit times its output's.
///
/// An input's unit is its greatest weight. A change times that says how much it matters, whatever the scale
/// of its channel, so that no channel drowns the others when changes are rounded together.
struct ByteFilter {
  static ByteFilter rounded(const Convolution& convolution, const Filter& filter);
  /// Without any rounding, if each output's weights are 0 or have one magnitude. Its inputs' units are 1.
  static std::optional<ByteFilter> of_signs(const Convolution& convolution, const Filter& filter);

  /// In the filter's order.
  std::vector<std::uint8_t> bytes;
  std::vector<float> input_units, output_units;
};

}  // namespace harrow::simd::channels
