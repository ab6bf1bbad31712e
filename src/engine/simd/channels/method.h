#pragma once

#include "engine/simd/channels/convolution.h"

namespace harrow::simd::channels {

/// How a convolution is computed. It goes *band* by band: a few lines of one image, which stay in cache. Each
/// pixel of a pointwise one is a line.
struct Method {
  enum class Kind : std::uint8_t {
    kDirect,
    /// The same from the graph's own weights, which are too many to be worth a second copy.
    kUnpacked,
    kWinograd,
    kBytes,
    /// In bytes too, but exact, as inputs and weights are signs. That is a layer of a binarized network.
    kSigns,
  };

  static bool takes_bytes(Kind kind) { return kind == Kind::kBytes || kind == Kind::kSigns; }

  Kind kind;
  /// Of the output, in one band.
  std::int64_t lines;
  /// An estimate for the whole convolution, on this processor.
  double cycles;
};

struct Methods {
  /// It rounds nothing to bytes. It is also the coarse one, unless that does.
  Method exact;
  Method coarse;
};

Methods methods_for(const Convolution& layer);

}  // namespace harrow::simd::channels
