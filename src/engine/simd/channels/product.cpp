#include "engine/simd/channels/product.h"

#include <algorithm>
#include <cmath>

#include "engine/simd/channels/byte_filter.h"
#include "engine/simd/channels/winograd.h"
#include "engine/simd/pages.h"

namespace harrow::simd::channels {
namespace {

thread_local Pages band_room, sum_room, unit_room;

/// `pattern`, so often that it fills whole vectors, and a loop over it is long.
std::vector<float> repeated(const std::vector<float>& pattern) {
  constexpr size_t kLongestVector = 16;
  constexpr size_t kLong = 512;
  std::vector<float> all;
  while (all.size() < kLong || all.size() % kLongestVector != 0)
    all.insert(all.end(), pattern.begin(), pattern.end());
  return all;
}

}  // namespace

Convolution Product::in_lines(Convolution convolution) {
  if (!convolution.is_pointwise()) return convolution;
  convolution.input = convolution.output = {convolution.pixels(), 1};
  convolution.images = 1;
  return convolution;
}

Product::Product(const Convolution& convolution, const View& source, const View& target, bool adds)
    : Product(in_lines(convolution), methods_for(in_lines(convolution)), source, target, adds) {}

Product::Product(Convolution convolution, const Methods& methods, const View& source, const View& target,
                 bool adds)
    : Step({source}, {target}, adds),
      layer_(std::move(convolution)),
      exact_{methods.exact},
      coarse_{methods.coarse} {}

std::int64_t Product::anchor_at(std::int64_t first) {
  anchor_ = first;
  return rounds() ? sources[0].size() + targets[0].size() : 0;
}

void Product::make(Kernel& kernel) const {
  Convolution band = layer_;
  band.output[0] = kernel.method.lines;
  kernel.reach = {band.reach(0), band.reach(1)};
  if (layer_.is_pointwise()) std::swap(band.output[0], band.output[1]);  // oneDNN is faster along a line
  const Filter filter = layer_.filter();
  switch (kernel.method.kind) {
    case Method::Kind::kDirect: kernel.multiply = Convolver(band, filter); return;
    case Method::Kind::kUnpacked: {
      const std::int64_t rows = kernel.method.lines;
      const Matrix weights = filter.has_outputs_first ? Matrix{band.depth, band.width, 1, band.depth}
                                                      : Matrix{band.depth, band.width, band.width, 1};
      const Multiplier product({rows, band.depth, band.depth, 1}, weights, {rows, band.width, band.width, 1},
                               false);
      kernel.multiply = [product, filter](const void* from, void* to) {
        product(static_cast<const float*>(from), filter.weights->data(), static_cast<float*>(to));
      };
      return;
    }
    case Method::Kind::kWinograd:
      for (const size_t axis : {0, 1})
        kernel.reach[axis] = Winograd::kTile * Winograd::tiles_along(band.output[axis]) + 2;
      kernel.multiply = [product = Winograd(band, filter)](const void* from, void* to) {
        product(static_cast<const float*>(from), static_cast<float*>(to));
      };
      return;
    case Method::Kind::kBytes:
    case Method::Kind::kSigns: break;
  }
  const ByteFilter rounded = kernel.method.kind == Method::Kind::kSigns
                                 ? ByteFilter::of_signs(layer_, filter).value()
                                 : ByteFilter::rounded(layer_, filter);
  kernel.factors = repeated(rounded.input_units);
  kernel.column_units = rounded.output_units;
  kernel.multiply = Convolver(band, filter, rounded.bytes.data());
  const std::vector<std::uint8_t> unchanged(kernel.reach[0] * kernel.reach[1] * layer_.depth, kZeroByte);
  auto* sums = sum_room.at_least<std::int32_t>(band.output[0] * band.output[1] * band.width);
  kernel.multiply(unchanged.data(), sums);
  kernel.zeros.assign(sums, sums + band.width);
}

/// The band for the output's lines from `line` on. `copy(first, count, to)` fetches a part of the source.
template <typename T, typename Copy>
const T* Product::pad(const Kernel& kernel, std::int64_t image, std::int64_t line, T zero,
                      const Copy& copy) const {
  const auto [lines, columns] = kernel.reach;
  const auto [height, width] = layer_.input;
  const std::int64_t depth = layer_.depth;
  const std::int64_t before = layer_.window.pad_before[1];
  const std::int64_t left = std::clamp<std::int64_t>(before, 0, columns);
  const std::int64_t right = std::clamp(before + width, left, columns);
  T* const band = band_room.at_least<T>(lines * columns * depth);
  T* own = band;
  const std::int64_t top = line * layer_.window.stride[0] - layer_.window.pad_before[0];
  for (std::int64_t y = top; y < top + lines; ++y, own += columns * depth) {
    const std::int64_t end = y >= 0 && y < height ? right : left;
    std::fill(own, own + left * depth, zero);
    if (end > left)
      copy(((image * height + y) * width + left - before) * depth, (end - left) * depth, own + left * depth);
    std::fill(own + end * depth, own + columns * depth, zero);
  }
  return band;
}

const float* Product::exact_band(const Kernel& kernel, const float* source, std::int64_t image,
                                 std::int64_t line) const {
  if (layer_.is_pointwise()) return source + line * layer_.depth;
  return pad(kernel, image, line, 0.0F, [&](std::int64_t first, std::int64_t count, float* to) {
    std::copy_n(source + first, count, to);
  });
}

/// Each output pixel has one of the `units`. Where their windows overlap, they must have the same.
const std::uint8_t* Product::rounded_band(const Kernel& kernel, const Changes& source, std::int64_t image,
                                          std::int64_t line, std::span<float> units) const {
  const bool are_signs = kernel.method.kind == Method::Kind::kSigns;
  if (layer_.is_pointwise() && !are_signs) {
    const std::int64_t count = kernel.method.lines * layer_.depth;
    auto* bytes = band_room.at_least<std::uint8_t>(count);
    round_rows(source.part(line * layer_.depth, count), layer_.depth, bytes, units.data());
    return bytes;
  }
  const std::int64_t top = line * layer_.window.stride[0] - layer_.window.pad_before[0];
  const std::int64_t first = std::clamp<std::int64_t>(top, 0, layer_.input[0]);
  const std::int64_t end = std::clamp(top + kernel.reach[0], first, layer_.input[0]);
  const std::int64_t length = layer_.input[1] * layer_.depth;
  float unit = unit_for(source.part((image * layer_.input[0] + first) * length, (end - first) * length));
  if (are_signs && std::isfinite(unit)) unit = 1;
  std::ranges::fill(units, unit);
  return pad(kernel, image, line, kZeroByte, [&](std::int64_t from, std::int64_t count, std::uint8_t* to) {
    round_to_bytes(source.part(from, count), unit, to);
  });
}

void Product::run(const Frame& frame, const Progress& progress) const {
  const bool is_coarse = rounds() && frame.precision != Precision::kExact;
  const bool is_anchoring = is_coarse && anchor_ && frame.precision == Precision::kAnchoring;
  Kernel& kernel = is_coarse && !is_anchoring ? coarse_ : exact_;
  const bool in_bytes = Method::takes_bytes(kernel.method.kind);
  std::call_once(kernel.is_made, [&] { make(kernel); });

  Half* const anchor = is_coarse && anchor_ ? frame.anchor + *anchor_ : nullptr;
  const Changes source{frame.at(sources[0]), anchor, sources[0].size(), kernel.factors};
  if (is_anchoring) narrow(source.values, source.count, anchor);
  const std::int64_t lines = kernel.method.lines;
  const auto [height, width] = layer_.output;
  const std::span<float> units(unit_room.at_least<float>(lines * width), lines * width);
  auto* const scratch = sum_room.at_least<float>(lines * width * layer_.width);
  for (std::int64_t image = 0; image < layer_.images; ++image) {
    for (std::int64_t done = 0; done < height; done += lines) {
      const std::int64_t line = std::min(done, height - lines);
      const std::int64_t known = (done - line) * width;
      const std::int64_t pixels = lines * width - known;
      const std::int64_t first = (image * height + done) * width * layer_.width;
      float* const target = frame.at(targets[0]) + first;
      // Where it can, it sums into the target itself.
      float* const sums = known == 0 && !accumulates ? target : scratch;
      if (in_bytes) {
        kernel.multiply(rounded_band(kernel, source, image, line, units), sums);
      } else {
        kernel.multiply(exact_band(kernel, source.values, image, line), sums);
      }
      if (sums != target || is_coarse || in_bytes || layer_.bias)
        deliver({.sums = sums + known * layer_.width,
                 .rows = pixels,
                 .length = layer_.width,
                 .target = target,
                 .accumulates = accumulates,
                 .bias = layer_.bias ? layer_.bias->data() : nullptr,
                 .anchor = anchor == nullptr ? nullptr : anchor + source.count + first,
                 .row_units = in_bytes ? &units[known] : nullptr,
                 .column_units = kernel.column_units.data(),
                 .zeros = kernel.zeros.data()});
      progress({first, first + pixels * layer_.width});
    }
  }
}

}  // namespace harrow::simd::channels
