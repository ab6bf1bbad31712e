// The multiply-add kernel behind every dense and convolution layer.

#include <algorithm>
#include <array>
#include <utility>

#include "engine/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/product_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/ramp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {
namespace {

/// As many vectors as leave a block's sums, one vector each and a weight in registers: 32 of them, or 16.
constexpr int kStrip = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// Up to kStrip vectors of lanes that are multiplied by the same weights: parts of one column, or of several.
struct Strip {
  const Product* product;
  const Product::Group* group;
  std::ptrdiff_t slot_floats;
  std::ptrdiff_t rectifier_floats;          // see Rectifier::offset
  std::array<const float*, kStrip> origin;  // of slot 0, for each vector's lanes
  std::array<const int*, kStrip> sources;
  std::array<float*, kStrip> target;
  std::array<const Ramp*, kStrip> ramps;
};

// The loops over a block are unrolled so that its sums live in registers.
template <int Height, int Vectors>
void multiply_block(const Strip& strip, int first) {
  const Product& product = *strip.product;
  const std::ptrdiff_t stride = strip.slot_floats;
  const std::ptrdiff_t depth = product.depth;
  std::array<std::array<Vector, Vectors>, Height> sums;
#pragma GCC unroll 12
  for (int row = 0; row < Height; ++row) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sums[row][v] = hn::Set(kTag, product.bias[first + row]);
  }

  const float* block_weights = product.weights.data() + first * depth * product.taps;
  const std::vector<int>& taps = strip.group->taps;
  for (size_t tap = 0; tap < taps.size(); ++tap) {
    const float* weights = block_weights + taps[tap] * depth * Height;
    std::array<const float*, Vectors> inputs;
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) inputs[v] = strip.origin[v] + strip.sources[v][tap] * stride;
    for (std::ptrdiff_t at = 0, end = depth * stride; at != end; at += stride, weights += Height) {
      std::array<Vector, Vectors> x;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) x[v] = hn::Load(kTag, inputs[v] + at);
#pragma GCC unroll 12
      for (int row = 0; row < Height; ++row) {
        const Vector weight = hn::Set(kTag, weights[row]);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[row][v] = hn::MulAdd(weight, x[v], sums[row][v]);
      }
    }
  }

  const Write write = product.write;
  const std::ptrdiff_t kept = strip.rectifier_floats;
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) {
    float* target = strip.target[v] + first * stride;
#pragma GCC unroll 12
    for (int row = 0; row < Height; ++row, target += stride) {
      Vector result = sums[row][v];
      if (write.accumulate) result = hn::Add(result, hn::Load(kTag, target));
      if (write.rectify) {
        hn::Store(result, kTag, target + kept);
        result = hn::Max(hn::Zero(kTag), result);
      }
      if (write.mask) result = hn::Mul(result, (*strip.ramps[v])(hn::Load(kTag, target + kept)));
      hn::Store(result, kTag, target);
    }
  }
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

void multiply(const Product& product, const Arena& arena) {
  const size_t column_vectors = static_cast<size_t>(arena.lanes) / kLanes;
  const size_t widest = product.blocks[0].height > kBlock ? 1 : kStrip;
  const Rectifier& rectifier = product.write.rectifier;
  std::array<Ramp, kWideTile / kLanes> ramps;
  for (size_t part = 0; part < column_vectors && product.write.mask; ++part)
    ramps[part] = Ramp::of(hn::Load(kTag, arena.width(rectifier.kink) + part * kLanes));
  for (const Product::Group& group : product.groups) {
    Strip strip{&product, &group, arena.lanes, std::ptrdiff_t{rectifier.offset} * arena.lanes};
    size_t column = 0;
    size_t part = 0;
    for (size_t left = group.targets.size() * column_vectors; left > 0;) {
      const size_t vectors =
          left == widest + 1 ? std::max<size_t>(widest - 1, 1) : std::min(left, widest);  // no lone last one
      for (size_t v = 0; v < vectors; ++v) {
        strip.origin[v] = arena.data + part * kLanes;
        strip.sources[v] = group.sources.data() + column * group.taps.size();
        strip.target[v] = arena.value(group.targets[column]) + part * kLanes;
        strip.ramps[v] = &ramps[part];
        if (++part == column_vectors) {
          part = 0;
          ++column;
        }
      }
      for (const Product::Block& block : product.blocks)
        kKernels[vectors - 1][block.height - 1](strip, block.first);
      left -= vectors;
    }
  }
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

HWY_EXPORT(multiply);
HWY_EXPORT(spin_multipliers);
HWY_EXPORT(vector_lanes);
HWY_EXPORT(instruction_set);

void multiply(const Product& product, const Arena& arena) {
  HWY_DYNAMIC_DISPATCH(multiply)(product, arena);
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
