#include "engine/simd/channels/byte_filter.h"

#include <algorithm>
#include <cmath>

#include "engine/simd/channels/band_kernels.h"
#include "engine/simd/channels/onednn.h"

namespace harrow::simd::channels {
namespace {

/// One group's weights, as [row][column][tap]. Units are given for each row, or for each column.
struct WeightMatrix {
  [[nodiscard]] Changes row(std::int64_t index, std::span<const float> factors) const {
    return {weights + index * columns * taps, nullptr, columns * taps, factors};
  }

  [[nodiscard]] std::vector<float> factors_for(std::span<const float> column_units) const {
    std::vector<float> factors;
    for (const float unit : column_units) factors.insert(factors.end(), taps, 1 / unit);
    return factors;
  }

  /// Each gives the greatest magnitudes along the other axis, in its units.
  void measure_rows(std::span<const float> column_units, std::span<float> greatest) const {
    const std::vector<float> factors = factors_for(column_units);
    for (std::int64_t i = 0; i < rows; ++i) greatest[i] = (kZeroByte - 1) * unit_for(row(i, factors));
  }
  void measure_columns(std::span<const float> row_units, std::span<float> greatest) const {
    constexpr float kLeast = 1e-30F;
    std::vector<float> by_tap(columns * taps, kLeast);
    for (std::int64_t i = 0; i < rows; ++i) raise_to_magnitudes(row(i, {}).values, 1 / row_units[i], by_tap);
    for (std::int64_t i = 0; i < columns; ++i)
      greatest[i] = std::ranges::max(std::span(by_tap).subspan(i * taps, taps));
  }

  void round(std::span<const float> row_units, std::span<const float> column_units,
             std::uint8_t* bytes) const {
    const std::vector<float> factors = factors_for(column_units);
    for (std::int64_t i = 0; i < rows; ++i)
      round_to_bytes(row(i, factors), row_units[i], bytes + i * columns * taps, 0);
  }

  const float* weights;
  std::int64_t rows, columns, taps;
};

ByteFilter blank_for(const Convolution& convolution) {
  return {std::vector<std::uint8_t>(convolution.weights()), std::vector<float>(convolution.depth, 1),
          std::vector<float>(convolution.width, 1)};
}

}  // namespace

ByteFilter ByteFilter::rounded(const Convolution& convolution, const Filter& filter) {
  ByteFilter result = blank_for(convolution);
  const std::int64_t depth = convolution.depth / convolution.groups;
  const std::int64_t width = convolution.width / convolution.groups;
  const bool by_outputs = filter.has_outputs_first;
  for (std::int64_t group = 0; group < convolution.groups; ++group) {
    const std::int64_t first = group * convolution.weights() / convolution.groups;
    const WeightMatrix matrix{filter.weights->data() + first, by_outputs ? width : depth,
                              by_outputs ? depth : width, convolution.window.taps()};
    const std::span inputs = std::span(result.input_units).subspan(group * depth, depth);
    const std::span outputs = std::span(result.output_units).subspan(group * width, width);
    by_outputs ? matrix.measure_columns(outputs, inputs) : matrix.measure_rows(outputs, inputs);
    by_outputs ? matrix.measure_rows(inputs, outputs) : matrix.measure_columns(inputs, outputs);
    for (float& unit : outputs) unit /= Processor::here().greatest_weight;
    matrix.round(by_outputs ? outputs : inputs, by_outputs ? inputs : outputs, &result.bytes[first]);
  }
  return result;
}

std::optional<ByteFilter> ByteFilter::of_signs(const Convolution& convolution, const Filter& filter) {
  ByteFilter result = blank_for(convolution);
  std::ranges::fill(result.output_units, 0);
  const std::int64_t taps = convolution.window.taps();
  const std::int64_t width = convolution.width / convolution.groups;
  const std::int64_t terms = convolution.weights() / convolution.width;
  for (std::int64_t i = 0; i < convolution.weights(); ++i) {
    const float weight = (*filter.weights)[i];
    if (weight == 0) continue;
    float& unit =
        result.output_units[filter.has_outputs_first ? i / terms
                                                     : i / (terms * width) * width + i / taps % width];
    if (unit == 0) unit = std::abs(weight);
    if (!std::isfinite(weight) || std::abs(weight) != unit) return std::nullopt;
    result.bytes[i] = static_cast<std::uint8_t>(weight > 0 ? 1 : -1);
  }
  return result;
}

}  // namespace harrow::simd::channels
