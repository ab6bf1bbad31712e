#include "engine/simd/channels/method.h"

#include <algorithm>

#include "engine/simd/channels/byte_filter.h"
#include "engine/simd/channels/winograd.h"

namespace harrow::simd::channels {
namespace {

using Kind = Method::Kind;

/// What a band's pixels may take of a core's own cache. Weights that take as much come from farther away.
constexpr std::int64_t kCachedBytes = 192 << 10;
constexpr double kCyclesPerFarByte = 0.08;

std::int64_t parts_of(std::int64_t count, std::int64_t unit) {
  return (count + unit - 1) / unit;
}

std::int64_t round_up(std::int64_t count, std::int64_t unit) {
  return parts_of(count, unit) * unit;
}

std::int64_t weight_bytes(const Convolution& layer, Kind kind) {
  if (Method::takes_bytes(kind)) return layer.weights();
  return std::int64_t{sizeof(float)} *
         (kind == Kind::kWinograd ? Winograd::kProducts * layer.depth * layer.width : layer.weights());
}

/// The bands are equal, and the last overlaps the one before, so it takes the size that wastes least.
std::int64_t lines_for(const Convolution& layer, Kind kind) {
  const bool is_tiled = kind == Kind::kWinograd;
  const std::int64_t per_line = layer.output[1];
  // Each band fetches all weights, so it must have enough pixels to use them on.
  const std::int64_t uses = weight_bytes(layer, kind) > 2 * kCachedBytes ? 200 : 24;
  const std::int64_t least_pixels =
      is_tiled ? Winograd::kTile * Winograd::kTile * std::min<std::int64_t>(uses, 64) : uses;
  const std::int64_t pixel_bytes = (Method::takes_bytes(kind) ? 1 : 4) * layer.depth + 8 * layer.width;
  const std::int64_t wanted = std::max({std::max(kCachedBytes / pixel_bytes, least_pixels) / per_line,
                                        layer.window.extent(0) / layer.window.stride[0], std::int64_t{1}});
  const std::int64_t unit = is_tiled ? Winograd::kTile : 1;
  const std::int64_t all = layer.output[0];
  const auto size_for = [&](std::int64_t bands) { return round_up(parts_of(all, bands), unit); };
  const auto total_for = [&](std::int64_t size) { return round_up(all, size); };
  const std::int64_t bands = std::max<std::int64_t>((all + wanted / 2) / wanted, 1);
  std::int64_t best = size_for(bands);
  for (std::int64_t other = std::max<std::int64_t>(2 * bands / 3, 1); other <= 3 * bands / 2; ++other) {
    constexpr double kWorthwhile = 0.98;
    if (static_cast<double>(total_for(size_for(other))) < kWorthwhile * static_cast<double>(total_for(best)))
      best = size_for(other);
  }
  return std::min(best, all);
}

/// For one output pixel, with the vectors' unused ends.
double vector_products(const Convolution& layer, Kind kind) {
  const std::int64_t floats = Processor::here().floats;
  if (layer.groups == layer.depth && layer.groups == layer.width)
    return 2.0 * static_cast<double>(layer.window.taps() * parts_of(layer.width, floats));
  const std::int64_t depth = round_up(layer.depth / layer.groups, Method::takes_bytes(kind) ? 4 : 1);
  const std::int64_t vectors = layer.groups * parts_of(layer.width / layer.groups, floats);
  const auto count = static_cast<double>(layer.window.taps() * depth * vectors);
  return Method::takes_bytes(kind) ? count / Processor::here().byte_gain : count;
}

Method method_for(const Convolution& layer, Kind kind) {
  constexpr double kProductsPerCycle = 1.8;
  constexpr double kCyclesPerBand = 4000;
  constexpr double kCyclesPerAnchored = 0.3;
  const std::int64_t lines = lines_for(layer, kind);
  const auto bands = static_cast<double>(layer.images * parts_of(layer.output[0], lines));
  const auto pixels = static_cast<double>(lines * layer.output[1]);
  const double inputs = static_cast<double>(layer.depth * layer.window.stride[0] * layer.window.stride[1]);
  const double vectors = (inputs + static_cast<double>(layer.width)) / Processor::here().floats;
  double products = pixels * vector_products(layer, kind);
  double elements = pixels * (Method::takes_bytes(kind) ? 20 + 5 * vectors : 2 * vectors);
  if (kind == Kind::kBytes && layer.is_forward)
    elements += kCyclesPerAnchored * pixels * (inputs + static_cast<double>(layer.width));
  if (kind == Kind::kWinograd) {
    const auto tiles =
        static_cast<double>(Winograd::tiles_along(lines) * Winograd::tiles_along(layer.output[1]));
    products *= tiles * Winograd::kProducts / (pixels * static_cast<double>(layer.window.taps()));
    elements += tiles * 130 * vectors;
  }
  const double fetching = kCyclesPerFarByte * static_cast<double>(weight_bytes(layer, kind));
  const bool refetches = weight_bytes(layer, kind) > 2 * kCachedBytes;
  return {kind, lines,
          bands * (kCyclesPerBand + products / kProductsPerCycle + elements) +
              (refetches ? bands : 1) * fetching};
}

}  // namespace

Methods methods_for(const Convolution& layer) {
  constexpr std::int64_t kManyWeights = 1 << 19;
  constexpr std::int64_t kMostTerms = 1 << 16;  // so many products of two bytes can be added in 32 bits
  constexpr std::int64_t kFewWeightBytes = 4 << 20;
  const bool stays_unpacked = layer.is_pointwise() && layer.groups == 1 && layer.weights() >= kManyWeights;
  const Method direct = method_for(layer, stays_unpacked ? Kind::kUnpacked : Kind::kDirect);
  Methods best{direct, direct};
  const auto offer = [](Method& method, const Method& other) {
    if (other.cycles < method.cycles) method = other;
  };
  const bool fits_bytes = Processor::here().is_served() && layer.weights() / layer.width <= kMostTerms;
  if (layer.keeps_ties) {
    if (fits_bytes && layer.reads_signs && ByteFilter::of_signs(layer, layer.filter()))
      offer(best.exact, method_for(layer, Kind::kSigns));
    return {best.exact, best.exact};
  }
  if (fits_bytes) offer(best.coarse, method_for(layer, Kind::kBytes));
  if (!Winograd::covers(layer)) return best;
  offer(best.coarse, method_for(layer, Kind::kWinograd));
  // Its weights take four times the memory, which a few exact passes do not repay.
  if (best.coarse.kind == Kind::kWinograd || weight_bytes(layer, Kind::kWinograd) <= kFewWeightBytes)
    offer(best.exact, method_for(layer, Kind::kWinograd));
  return best;
}

}  // namespace harrow::simd::channels
