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
  std::array<const float*, kStrip> origin;  // of slot 0, for each vector's lanes
  std::array<const int*, kStrip> sources;
  const int* targets;  // by column
  int part;
};

// The loops over a block are unrolled so that its sums live in registers.
template <int Lanes, int Height, int Vectors>
void multiply_block(const Strip& strip, int first, BlockWriter<Lanes>& writer) {
  const Product& product = *strip.product;
  const std::ptrdiff_t stride = std::ptrdiff_t{Lanes} * product.source_step;
  const std::ptrdiff_t depth = product.depth;
  const std::ptrdiff_t room = product.panel;
  std::array<std::array<Vector, Vectors>, Height> sums;
#pragma GCC unroll 16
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
    for (int v = 0; v < Vectors; ++v)
      inputs[v] = strip.origin[v] + strip.sources[v][tap] * std::ptrdiff_t{Lanes};
    for (std::ptrdiff_t at = 0, end = depth * stride; at != end; at += stride, weights += room) {
      std::array<Vector, Vectors> x;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) x[v] = hn::Load(kTag, inputs[v] + at);
#pragma GCC unroll 16
      for (int row = 0; row < Height; ++row) {
        const Vector weight = splat(weights[row]);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[row][v] = hn::MulAdd(weight, x[v], sums[row][v]);
      }
    }
  }
  writer.write(sums, strip.part,
               [first, step = product.target_step, targets = strip.targets](size_t row, size_t column) {
                 return targets[column] + (first + static_cast<int>(row)) * step;
               });
}

template <int Lanes>
using BlockKernel = void (*)(const Strip&, int, BlockWriter<Lanes>&);

/// The kernels for `Vectors`, by height less one.
template <int Lanes, int Vectors, int... Heights>
constexpr std::array<BlockKernel<Lanes>, kTallBlock> kernels_by_height(
    std::integer_sequence<int, Heights...> /*heights*/) {
  return {multiply_block<Lanes, Heights + 1, Vectors>...};
}

/// By columns less one.
template <int Lanes, int... Columns>
constexpr auto all_kernels(std::integer_sequence<int, Columns...> /*columns*/) {
  constexpr int kVectors = std::min(Lanes / kLanes, kStrip);
  return std::array<std::array<BlockKernel<Lanes>, kTallBlock>, sizeof...(Columns)>{
      kernels_by_height<Lanes, (Columns + 1) * kVectors>(
          std::make_integer_sequence<int, (Columns + 1) * kVectors == 1 ? kTallBlock : kBlock>())...};
}

template <int Lanes>
void multiply_columns(const Product& product, const Arena& arena) {
  constexpr size_t kColumnVectors = Lanes / kLanes;
  constexpr size_t kParts = BlockWriter<Lanes>::kParts;
  constexpr size_t kWidest = std::max<size_t>(kStrip / kColumnVectors, 1);
  static constexpr auto kKernels = all_kernels<Lanes>(std::make_integer_sequence<int, kWidest>());
  const size_t widest = product.blocks[0].height > kBlock ? 1 : kWidest;
  BlockWriter<Lanes> writer(arena, product.write);
  std::array<Strip, kParts> strips;
  for (const Product::Group& group : product.groups) {
    for (size_t first = 0, columns = 0; first < group.targets.size(); first += columns) {
      const size_t left = group.targets.size() - first;
      columns =
          left == widest + 1 ? std::max<size_t>(widest - 1, 1) : std::min(left, widest);  // no lone last one
      for (size_t part = 0; part < kParts; ++part) {
        strips[part] = {&product, &group, {}, {}, &group.targets[first], static_cast<int>(part)};
        for (size_t v = 0, at = part * kStrip; v < columns * kColumnVectors / kParts; ++v, ++at) {
          strips[part].origin[v] = arena.data + at % kColumnVectors * kLanes;
          strips[part].sources[v] = group.sources.data() + (first + at / kColumnVectors) * group.taps.size();
        }
      }
      for (const Product::Block block : product.blocks) {
        for (const Strip& strip : strips) kKernels[columns - 1][block.height - 1](strip, block.first, writer);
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
