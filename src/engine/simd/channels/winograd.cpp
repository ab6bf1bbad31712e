#include "engine/simd/channels/winograd.h"

#include "engine/simd/pages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/channels/winograd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/channels/parts-inl.h"

// The transforms are Lavin and Gray's, with the points 0, 1, -1, 2, -2 and infinity.
HWY_BEFORE_NAMESPACE();
namespace harrow::simd::channels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kTile = Winograd::kTile;
constexpr std::int64_t kPatch = Winograd::kPatch;

template <size_t Count>
using Line = std::array<Vector, Count>;

struct OfPixels {
  static constexpr size_t kFrom = kPatch, kTo = kPatch;
  static HWY_INLINE Line<kTo> of(const Line<kFrom>& d) {
    const Vector even = hn::NegMulAdd(splat(4), d[2], d[4]);
    const Vector odd = hn::NegMulAdd(splat(4), d[1], d[3]);
    const Vector near = d[4] - d[2];
    const Vector far = d[3] - d[1];
    return {hn::MulAdd(splat(4), d[0] - d[2], near),
            even + odd,
            even - odd,
            hn::MulAdd(splat(2), far, near),
            hn::NegMulAdd(splat(2), far, near),
            hn::NegMulAdd(splat(4), far, d[5] - d[3])};
  }
};

struct OfWeights {
  static constexpr size_t kFrom = 3, kTo = kPatch;
  static HWY_INLINE Line<kTo> of(const Line<kFrom>& g) {
    const Vector ends = g[0] + g[2];
    const Vector far_ends = hn::MulAdd(splat(4), g[2], g[0]);
    return {g[0] * splat(0.25F),
            (ends + g[1]) * splat(-1.0F / 6),
            (ends - g[1]) * splat(-1.0F / 6),
            hn::MulAdd(splat(2), g[1], far_ends) * splat(1.0F / 24),
            hn::NegMulAdd(splat(2), g[1], far_ends) * splat(1.0F / 24),
            g[2]};
  }
};

struct OfProducts {
  static constexpr size_t kFrom = kPatch, kTo = kTile;
  static HWY_INLINE Line<kTo> of(const Line<kFrom>& m) {
    const Vector sum = m[1] + m[2];
    const Vector gap = m[1] - m[2];
    const Vector far_sum = m[3] + m[4];
    const Vector far_gap = m[3] - m[4];
    return {m[0] + sum + far_sum, hn::MulAdd(splat(2), far_gap, gap), hn::MulAdd(splat(4), far_sum, sum),
            hn::MulAdd(splat(8), far_gap, gap) + m[5]};
  }
};

/// Along both axes of a square, which it reads by `get(y, x)` and writes by `put(y, x, vector)`.
template <typename Transform>
HWY_INLINE void transform(const auto& get, const auto& put) {
  std::array<Line<Transform::kFrom>, Transform::kTo> lines;
#pragma GCC unroll 6
  for (size_t x = 0; x < Transform::kFrom; ++x) {
    Line<Transform::kFrom> column;
#pragma GCC unroll 6
    for (size_t y = 0; y < Transform::kFrom; ++y) column[y] = get(y, x);
    const Line<Transform::kTo> made = Transform::of(column);
#pragma GCC unroll 6
    for (size_t y = 0; y < Transform::kTo; ++y) lines[y][x] = made[y];
  }
#pragma GCC unroll 6
  for (size_t y = 0; y < Transform::kTo; ++y) {
    const Line<Transform::kTo> made = Transform::of(lines[y]);
#pragma GCC unroll 6
    for (size_t x = 0; x < Transform::kTo; ++x) put(y, x, made[x]);
  }
}

/// From [pair of channels][tap] to [product][pair of channels].
HWY_FLATTEN void transform_weights(const float* weights, std::int64_t pairs, float* result) {
  constexpr int kTaps = 9;
  const hn::RebindToSigned<Tag> integers;
  const auto places = hn::Iota(integers, 0) * hn::Set(integers, kTaps);
  for_parts(pairs, [&](auto part) HWY_ATTR {
    transform<OfWeights>(
        [&](std::int64_t y, std::int64_t x) HWY_ATTR {
          return hn::GatherIndexN(kTag, weights + part.at * kTaps + 3 * y + x, places, part.count);
        },
        [&](std::int64_t y, std::int64_t x, Vector made)
            HWY_ATTR { part.store(made, result + (y * kPatch + x) * pairs); });
  });
}

/// To [tile][product][channel].
HWY_FLATTEN void transform_pixels(const Convolution& layer, const float* source, float* result) {
  const std::int64_t depth = layer.depth;
  const std::int64_t across = Winograd::tiles_along(layer.output[1]);
  const std::int64_t line = (across * kTile + 2) * depth;
  for (std::int64_t tile = 0; tile < Winograd::tiles_along(layer.output[0]) * across; ++tile) {
    const float* patch = source + kTile * (tile / across * line + tile % across * depth);
    float* own = result + tile * Winograd::kProducts * depth;
    for_parts(depth, [&](auto part) HWY_ATTR {
      transform<OfPixels>([&](std::int64_t y, std::int64_t x)
                              HWY_ATTR { return part.load(patch + y * line + x * depth); },
                          [&](std::int64_t y, std::int64_t x, Vector made)
                              HWY_ATTR { part.store(made, own + (y * kPatch + x) * depth); });
    });
  }
}

HWY_FLATTEN void transform_products(const Convolution& layer, const float* products, float* target) {
  const std::int64_t width = layer.width;
  const std::int64_t lines = layer.output[0];
  const std::int64_t columns = layer.output[1];
  for (std::int64_t top = 0; top < lines; top += kTile) {
    for (std::int64_t left = 0; left < columns; left += kTile, products += Winograd::kProducts * width) {
      for_parts(width, [&](auto part) HWY_ATTR {
        transform<OfProducts>([&](std::int64_t y, std::int64_t x)
                                  HWY_ATTR { return part.load(products + (y * kPatch + x) * width); },
                              [&](std::int64_t y, std::int64_t x, Vector made) HWY_ATTR {
                                if (top + y < lines && left + x < columns)
                                  part.store(made, target + ((top + y) * columns + left + x) * width);
                              });
      });
    }
  }
}

}  // namespace
}  // namespace harrow::simd::channels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd::channels {

HWY_EXPORT(transform_weights);
HWY_EXPORT(transform_pixels);
HWY_EXPORT(transform_products);

namespace {

std::int64_t tiles_of(const Convolution& layer) {
  return Winograd::tiles_along(layer.output[0]) * Winograd::tiles_along(layer.output[1]);
}

/// Each product is a group of a pointwise convolution over the tiles.
Convolver products_for(const Convolution& layer, const Filter& filter) {
  std::vector<float> weights(Winograd::kProducts * layer.depth * layer.width);
  HWY_DYNAMIC_DISPATCH(transform_weights)(filter.weights->data(), layer.depth * layer.width, weights.data());
  return {{.output = {1, tiles_of(layer)},
           .depth = Winograd::kProducts * layer.depth,
           .width = Winograd::kProducts * layer.width,
           .groups = Winograd::kProducts},
          {share(std::move(weights)), filter.has_outputs_first}};
}

}  // namespace

bool Winograd::covers(const Convolution& convolution) {
  const Window& window = convolution.window;
  return window.kernel == Window::Pair{3, 3} && window.stride == Window::Pair{1, 1} &&
         window.dilation == Window::Pair{1, 1} && convolution.groups == 1;
}

Winograd::Winograd(const Convolution& convolution, const Filter& filter)
    : convolution_(convolution), products_(products_for(convolution, filter)) {}

void Winograd::operator()(const float* source, float* target) const {
  thread_local Pages room;
  const std::int64_t count = kProducts * tiles_of(convolution_);
  auto* factors = room.at_least<float>(count * (convolution_.depth + convolution_.width));
  float* products = factors + count * convolution_.depth;
  HWY_DYNAMIC_DISPATCH(transform_pixels)(convolution_, source, factors);
  products_(factors, products);
  HWY_DYNAMIC_DISPATCH(transform_products)(convolution_, products, target);
}

}  // namespace harrow::simd::channels
#endif
