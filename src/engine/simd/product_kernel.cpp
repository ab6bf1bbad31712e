// The multiply-add kernel for a dense or convolution layer in which few slots are dead.

#include <algorithm>
#include <array>
#include <utility>

#include "engine/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/product_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/slot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {
namespace {

/// Up to kStrip vectors of lanes that are multiplied by the same weights: parts of one column, or of several.
struct Strip {
  const Product* product;
  const Product::Group* group;
  std::ptrdiff_t slot_floats;
  std::array<const float*, kStrip> origin;  // of slot 0, for each vector's lanes
  std::array<const int*, kStrip> sources;
  /// Where the sums of the block's first output go. Those of the next lie kWideTile on.
  float* sums;
};

// The loops over a block are unrolled so that its sums live in registers.
template <int Height, int Vectors>
void multiply_block(const Strip& strip, int first) {
  const Product& product = *strip.product;
  const std::ptrdiff_t stride = strip.slot_floats * product.source_step;
  const std::ptrdiff_t depth = product.depth;
  const std::ptrdiff_t room = product.panel;
  std::array<std::array<Vector, Vectors>, Height> sums;
#pragma GCC unroll 12
  for (int row = 0; row < Height; ++row) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sums[row][v] = splat(product.bias[first + row]);
  }

  const float* block_weights = product.weights_of(first);
  const std::vector<int>& taps = strip.group->taps;
  for (size_t tap = 0; tap < taps.size(); ++tap) {
    const float* weights = block_weights + taps[tap] * depth * room;
    std::array<const float*, Vectors> inputs;
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) inputs[v] = strip.origin[v] + strip.sources[v][tap] * strip.slot_floats;
    for (std::ptrdiff_t at = 0, end = depth * stride; at != end; at += stride, weights += room) {
      std::array<Vector, Vectors> x;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) x[v] = hn::Load(kTag, inputs[v] + at);
#pragma GCC unroll 12
      for (int row = 0; row < Height; ++row) {
        const Vector weight = splat(weights[row]);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[row][v] = hn::MulAdd(weight, x[v], sums[row][v]);
      }
    }
  }
  store_sums<Height, Vectors>(sums, strip.sums);
}

using BlockKernel = void (*)(const Strip&, int);

/// The kernels for `Vectors`, by height less one.
template <int Vectors, int... Heights>
constexpr std::array<BlockKernel, kTallBlock> kernels_by_height(
    std::integer_sequence<int, Heights...> /*heights*/) {
  return {multiply_block<Heights + 1, Vectors>...};
}

template <int... Vectors>
constexpr auto all_kernels(std::integer_sequence<int, Vectors...> /*vectors*/) {
  return std::array{kernels_by_height<Vectors + 1>(
      std::make_integer_sequence<int, Vectors == 0 ? kTallBlock : kBlock>())...};
}

constexpr auto kKernels = all_kernels(std::make_integer_sequence<int, kStrip>());

template <int Lanes>
void multiply_columns(const Product& product, const Arena& arena) {
  constexpr size_t kColumnVectors = Lanes / kLanes;
  constexpr size_t kParts = std::max<size_t>(kColumnVectors / kStrip, 1);  // strips in one column
  const size_t widest = product.blocks[0].height > kBlock ? 1 : std::max<size_t>(kStrip / kColumnVectors, 1);
  const Slots<Lanes> slots(arena, product.write);
  const int step = product.target_step;
  HWY_ALIGN std::array<float, size_t{kTallBlock} * kWideTile> sums;
  std::array<Strip, kParts> strips;
  for (const Product::Group& group : product.groups) {
    for (size_t first = 0, columns = 0; first < group.targets.size(); first += columns) {
      const size_t left = group.targets.size() - first;
      columns =
          left == widest + 1 ? std::max<size_t>(widest - 1, 1) : std::min(left, widest);  // no lone last one
      const size_t vectors = columns * kColumnVectors / kParts;
      for (size_t part = 0; part < kParts; ++part) {
        strips[part] = {&product, &group, Lanes, {}, {}, &sums[part * kStrip * kLanes]};
        for (size_t v = 0, at = part * kStrip; v < vectors; ++v, ++at) {
          strips[part].origin[v] = arena.data + at % kColumnVectors * kLanes;
          strips[part].sources[v] = group.sources.data() + (first + at / kColumnVectors) * group.taps.size();
        }
      }
      for (const Product::Block block : product.blocks) {
        for (const Strip& strip : strips) kKernels[vectors - 1][block.height - 1](strip, block.first);
        for (size_t column = 0; column < columns; ++column) {
          const int target = group.targets[first + column] + block.first * step;
          for (int row = 0; row < block.height; ++row)
            slots.write(target + row * step,
                        Slots<Lanes>::load(&sums[size_t{kWideTile} * row + column * Lanes]));
        }
      }
    }
  }
}

void multiply_all(const Product& product, const Arena& arena) {
  if (arena.lanes == kWideTile) return multiply_columns<kWideTile>(product, arena);
  multiply_columns<kNarrowTile>(product, arena);
}

double spin_multipliers(size_t rounds) {
  constexpr int kChains = 12;           // enough to hide the latency of two multipliers
  const volatile float unknown = 0.5F;  // to the compiler, which would otherwise fold the loop
  const Vector half = hn::Set(kTag, unknown);
  std::array<Vector, kChains> chains;
#pragma GCC unroll 12
  for (Vector& chain : chains) chain = hn::Set(kTag, unknown);
  for (size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& chain : chains) chain = hn::MulAdd(chain, half, half);
  }
  Vector total = half;
#pragma GCC unroll 12
  for (const Vector& chain : chains) total = hn::Add(total, chain);
  [[maybe_unused]] const volatile float used = hn::ReduceSum(kTag, total);
  return 2.0 * kChains * kLanes * static_cast<double>(rounds);
}

int vector_lanes() {
  return kLanes;
}

const char* instruction_set() {
  return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

}  // namespace
}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd {

HWY_EXPORT(multiply_all);
HWY_EXPORT(spin_multipliers);
HWY_EXPORT(vector_lanes);
HWY_EXPORT(instruction_set);

void multiply_all(const Product& product, const Arena& arena) {
  HWY_DYNAMIC_DISPATCH(multiply_all)(product, arena);
}

double spin_multipliers(size_t rounds) {
  return HWY_DYNAMIC_DISPATCH(spin_multipliers)(rounds);
}

int vector_lanes() {
  return HWY_DYNAMIC_DISPATCH(vector_lanes)();
}

const char* instruction_set() {
  return HWY_DYNAMIC_DISPATCH(instruction_set)();
}

}  // namespace harrow::simd
#endif
