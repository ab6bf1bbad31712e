#include "engine/simd/channels/convolution.h"

#include <algorithm>
#include <numeric>

namespace harrow::simd::channels {
namespace {

constexpr std::int64_t kNoTap = -1;

/// Sets one axis of the transposed `window`. Returns the original tap for each [phase][tap] of it.
std::vector<std::int64_t> transpose_axis(const Window& original, const Phases& phases, size_t axis,
                                         Window& window) {
  struct Reader {
    std::int64_t phase, tap;
    /// From an input pixel's coordinate over the stride, to the output pixel that reads it.
    std::int64_t offset;
  };
  std::vector<Reader> readers;
  for (std::int64_t phase = 0; phase < phases.count[axis]; ++phase) {
    for (std::int64_t tap = 0; tap < original.kernel[axis]; ++tap) {
      const std::int64_t at =
          phases.first[axis] + phase + original.pad_before[axis] - tap * original.dilation[axis];
      if (at % original.stride[axis] == 0) readers.push_back({phase, tap, at / original.stride[axis]});
    }
  }
  const std::int64_t least = readers.empty() ? 0 : std::ranges::min(readers, {}, &Reader::offset).offset;
  std::int64_t spacing = 0;
  std::int64_t span = 0;
  for (const Reader& reader : readers) {
    spacing = std::gcd(spacing, reader.offset - least);
    span = std::max(span, reader.offset - least);
  }
  window.dilation[axis] = spacing = std::max<std::int64_t>(spacing, 1);
  window.kernel[axis] = span / spacing + 1;
  window.pad_before[axis] = -least;
  std::vector<std::int64_t> taps(phases.count[axis] * window.kernel[axis], kNoTap);
  for (const auto& [phase, tap, offset] : readers)
    taps[phase * window.kernel[axis] + (offset - least) / spacing] = tap;
  return taps;
}

/// `taps` has the original tap for each [phase][tap] of the result, whose outputs are the original's inputs.
Filter transposed_filter(const Convolution& original, std::span<const std::int64_t> taps,
                         std::int64_t phases) {
  const Filter filter = original.filter();
  if (original.window.taps() == 1 && taps.size() == 1 && taps[0] == 0)
    return {filter.weights, !filter.has_outputs_first};
  const std::int64_t depth = original.depth / original.groups;
  const std::int64_t own_taps = std::ssize(taps) / phases;
  const std::int64_t their_taps = original.window.taps();
  std::vector<float> weights(original.width * depth * taps.size());
  float* next = weights.data();
  for (std::int64_t output = 0; output < original.width; ++output) {
    for (std::int64_t phase = 0; phase < phases; ++phase) {
      const float* source = filter.weights->data() + output * depth * their_taps;
      for (std::int64_t input = 0; input < depth; ++input, source += their_taps) {
        for (const std::int64_t tap : taps.subspan(phase * own_taps, own_taps))
          *next++ = tap == kNoTap ? 0 : source[tap];
      }
    }
  }
  return {share(std::move(weights)), false};
}

}  // namespace

bool Convolution::is_pointwise() const {
  return window.taps() == 1 && window.stride == Window::Pair{1, 1} &&
         window.pad_before == Window::Pair{0, 0} && input == output;
}

Convolution transpose_of(const Convolution& convolution, const Phases& phases) {
  const std::int64_t count = phases.count[0] * phases.count[1];
  Convolution result{.images = convolution.images,
                     .input = convolution.output,
                     .depth = convolution.width,
                     .width = count * convolution.depth,
                     .groups = convolution.groups};
  std::array<std::vector<std::int64_t>, 2> along;
  for (const size_t axis : {0, 1}) {
    along.at(axis) = transpose_axis(convolution.window, phases, axis, result.window);
    const std::int64_t stride = convolution.window.stride[axis];
    result.output[axis] = (convolution.input[axis] - phases.first[axis] + stride - 1) / stride;
  }
  const auto [height, width] = result.window.kernel;
  std::vector<std::int64_t> taps;
  for (std::int64_t phase = 0; phase < count; ++phase) {
    for (std::int64_t tap = 0; tap < height * width; ++tap) {
      const std::int64_t y = along[0][phase / phases.count[1] * height + tap / width];
      const std::int64_t x = along[1][phase % phases.count[1] * width + tap % width];
      taps.push_back(y == kNoTap || x == kNoTap ? kNoTap : y * convolution.window.kernel[1] + x);
    }
  }
  result.filter = [convolution, taps, count] { return transposed_filter(convolution, taps, count); };
  return result;
}

}  // namespace harrow::simd::channels
