// The multiply-add kernel for a dense or convolution layer in which many slots are dead. For each column, it
// lists the live sources and the wanted outputs, and multiplies only those.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "engine/simd/fold.h"
#include "engine/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/live_product_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/slot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {
namespace {

/// With one vector, each output needs a sum in a register, and an address for its weights in another.
constexpr int kTallest = 8;

/// One column's work.
struct Column {
  const Product* product;
  /// By term: where its source lies in the arena, and its weight after an output's first. In floats.
  std::uint32_t* sources;
  std::uint32_t* weights;
  size_t terms;
  const float* bias;
  /// Slot 0, and the column's first.
  const float* origin;
  int target;

  [[nodiscard]] auto slot_of(const std::uint32_t* outputs) const {
    return [outputs, first = target, step = product->target_step](size_t row, size_t /*column*/) {
      return first + static_cast<int>(outputs[row]) * step;
    };
  }
};

template <int Lanes, int Height, int Vectors>
void multiply_outputs(const Column& column, const std::uint32_t* outputs, int part,
                      BlockWriter<Lanes>& writer) {
  const float* origin = column.origin + std::ptrdiff_t{part} * Vectors * kLanes;
  std::array<std::array<Vector, Vectors>, Height> sums;
  std::array<const float*, Height> weights;
#pragma GCC unroll 8
  for (int row = 0; row < Height; ++row) {
    weights[row] = column.product->weights_of(outputs[row]);
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sums[row][v] = splat(column.bias[outputs[row]]);
  }
#pragma GCC unroll 2
  for (size_t term = 0; term < column.terms; ++term) {
    const float* source = origin + column.sources[term];
    const size_t at = column.weights[term];
    std::array<Vector, Vectors> x;
#pragma GCC unroll 4
    for (std::ptrdiff_t v = 0; v < Vectors; ++v) x[v] = hn::Load(kTag, source + v * kLanes);
#pragma GCC unroll 8
    for (int row = 0; row < Height; ++row) {
      const Vector weight = splat(weights[row][at]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[row][v] = hn::MulAdd(weight, x[v], sums[row][v]);
    }
  }
  writer.write(sums, part, column.slot_of(outputs));
}

/// The same for a whole panel of a cache line's outputs, in one vector of lanes.
template <int Lanes>
void multiply_panel(const Column& column, const std::uint32_t* outputs, BlockWriter<Lanes>& writer) {
  constexpr int kHeight = CacheLine::kFloats;
  std::array<std::array<Vector, 1>, kHeight> sums;
#pragma GCC unroll 16
  for (int row = 0; row < kHeight; ++row) sums[row][0] = splat(column.bias[outputs[0] + row]);
  const float* panel = column.product->weights_of(outputs[0]);
  const std::ptrdiff_t next_panel = std::ptrdiff_t{column.product->taps} * column.product->depth * kHeight;
#pragma GCC unroll 2
  for (size_t term = 0; term < column.terms; ++term) {
    const Vector x = hn::Load(kTag, column.origin + column.sources[term]);
    const float* weights = panel + column.weights[term];
    __builtin_prefetch(weights + next_panel);
#pragma GCC unroll 16
    for (int row = 0; row < kHeight; ++row) sums[row][0] = hn::MulAdd(splat(weights[row]), x, sums[row][0]);
  }
  writer.write(sums, 0, column.slot_of(outputs));
}

template <int Lanes, int Vectors, int... Heights>
constexpr auto kernels_by_height(std::integer_sequence<int, Heights...> /*heights*/) {
  return std::array{multiply_outputs<Lanes, Heights + 1, Vectors>...};
}

constexpr hn::RebindToUnsigned<Tag> kWords;

using Words = hn::Vec<decltype(kWords)>;
using Chosen = hn::Mask<decltype(kWords)>;

Words words(int value) {
  return hn::Set(kWords, static_cast<std::uint32_t>(value));
}

/// A vector's worth of flags.
HWY_INLINE Chosen read_flags(const bool* flags) {
  const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, Tag>(), reinterpret_cast<const std::uint8_t*>(flags));
  return hn::PromoteTo(kWords, bytes) != hn::Zero(kWords);
}

/// The same for flags that lie `step` apart, of which there are only `count`.
HWY_INLINE Chosen read_flags(const bool* flags, std::ptrdiff_t step, int count) {
  if (step == 1) return read_flags(flags);
  std::array<bool, kLanes> gathered{};
  for (int i = 0; i < std::min(count, kLanes); ++i) gathered[i] = flags[i * step];
  return read_flags(gathered.data());
}

template <int Lanes>
class LiveProduct {
 public:
  LiveProduct(const Product& product, const Arena& arena)
      : product_(product),
        arena_(arena),
        writer_(arena, product.write),
        column_{.product = &product, .origin = arena.data} {
    thread_local std::vector<std::uint32_t> lists;
    const size_t terms = static_cast<size_t>(product.taps) * product.depth + kLanes;
    lists.resize(std::max(lists.size(), 2 * terms + product.width + kLanes));
    column_.sources = lists.data();
    column_.weights = column_.sources + terms;
    column_.bias = product.bias.data();
    outputs_ = column_.weights + terms;
    if (product.is_first_layer && arena.fold != nullptr)
      (writes_gradients(product, arena) ? backward_fold_ : forward_fold_) = arena.fold;
    if (product.write.rectify) {
      // Below this, no lane's ReLU has a slope.
      const float* widths = arena.width(product.write.rectifier.kink);
      floor_ = -1.001F * Kink::kRamp * std::max(*std::max_element(widths, widths + Lanes), Kink::kLeastWidth);
    }
  }

  void run() {
    for (const Product::Group& group : product_.groups) {
      for (size_t column = 0; column < group.targets.size(); ++column) {
        const int target = group.targets[column];
        const int outputs = list_outputs(target);
        if (outputs == 0) continue;
        list_terms(group.taps, group.sources.data() + column * group.taps.size());
        multiply(target, outputs);
      }
    }
  }

 private:
  /// Clears the others. Returns how many there are.
  int list_outputs(int target) {
    const int step = product_.target_step;
    const int width = product_.width;
    const int slope = product_.write.rectify ? product_.write.rectifier.offset : 0;
    const bool* live = arena_.live;
    if (forward_fold_ != nullptr) column_.bias = &forward_fold_->bias[target - forward_fold_->first];
    size_t count = 0;
    for (int first = 0, slot = target; first < width; first += kLanes, slot += kLanes * step) {
      const Words outputs = hn::Iota(kWords, first);
      const Chosen all = outputs < words(width);
      const Chosen wanted = hn::And(all, wanted_from(slot, width - first));
      hn::StoreU(hn::Compress(outputs, wanted), kWords, outputs_ + count);
      count += hn::CountTrue(kWords, wanted);
      const Chosen filled = hn::Or(read_flags(live + slot, step, width - first),
                                   read_flags(live + slot + slope, step, width - first));
      for (auto stale = hn::BitsFromMask(kWords, hn::AndNot(wanted, hn::And(all, filled))); stale != 0;
           stale &= stale - 1) {
        writer_.slots.clear(slot + std::countr_zero(stale) * step);
        writer_.slots.clear(slot + std::countr_zero(stale) * step + slope);
      }
    }
    return static_cast<int>(count);
  }

  /// Of a vector's worth of the targets from `slot`, of which the column has `left`.
  [[nodiscard]] HWY_INLINE Chosen wanted_from(int slot, int left) const {
    if (forward_fold_ != nullptr) {
      const Vector ceilings = hn::LoadU(kTag, &forward_fold_->ceilings[slot - forward_fold_->first]);
      return hn::RebindMask(kWords, hn::Not(ceilings <= splat(floor_)));
    }
    if (backward_fold_ != nullptr)
      return read_flags(&backward_fold_->varies[slot - arena_.gradient_offset], product_.target_step, left);
    if (product_.gate) return read_flags(arena_.live + slot + *product_.gate, product_.target_step, left);
    return hn::FirstN(kWords, kLanes);
  }

  void list_terms(const std::vector<int>& taps, const int* sources) {
    const bool* live = forward_fold_ != nullptr ? &forward_fold_->varies[0] : arena_.live;
    const int depth = product_.depth;
    const int room = product_.panel;
    const int step = product_.source_step;
    const Column column = column_;
    size_t count = 0;
    for (size_t at = 0; at < taps.size(); ++at) {
      const int tap = taps[at];
      const int source = sources[at];
      if (step == 1 && depth > 2) {
        int length = depth;  // taps that follow each other, in the image too, are listed as one
        for (; at + 1 < taps.size() && taps[at + 1] == taps[at] + 1 && sources[at + 1] == source + length;
             ++at)
          length += depth;
        for (int first = 0; first < length; first += kLanes) {
          const Words all = hn::Iota(kWords, first);
          const Chosen chosen = hn::And(read_flags(live + source + first), all < words(length));
          const Words inputs = hn::Compress(all, chosen);
          hn::StoreU(hn::ShiftLeft<std::countr_zero(unsigned{Lanes})>(inputs + words(source)), kWords,
                     column.sources + count);
          hn::StoreU((inputs + words(tap * depth)) * words(room), kWords, column.weights + count);
          count += hn::CountTrue(kWords, chosen);
        }
        continue;
      }
      for (int input = 0, slot = source; input < depth; ++input, slot += step) {
        column.sources[count] = static_cast<std::uint32_t>(slot) * Lanes;
        column.weights[count] = (tap * depth + input) * room;
        count += static_cast<size_t>(live[slot]);
      }
    }
    column_.terms = count;
  }

  /// In blocks of nearly equal height.
  void multiply(int target, int outputs) {
    constexpr int kVectors = std::min(Lanes / kLanes, kStrip);
    constexpr int kHeight = kVectors == 1 ? kTallest : kBlock;
    static constexpr auto kKernels =
        kernels_by_height<Lanes, kVectors>(std::make_integer_sequence<int, kHeight>());
    column_.target = target;
    int first = 0;
    if constexpr (Lanes == kLanes) {
      for (; outputs == product_.width && first + CacheLine::kFloats <= outputs; first += CacheLine::kFloats)
        multiply_panel(column_, outputs_ + first, writer_);
    }
    for (int height = 0; first < outputs; first += height) {
      const int left = outputs - first;
      height = std::min(left > kHeight ? (left + 1) / 2 : left, kHeight);
      for (int part = 0; part < BlockWriter<Lanes>::kParts; ++part)
        kKernels[height - 1](column_, outputs_ + first, part, writer_);
    }
  }

  const Product& product_;
  Arena arena_;
  BlockWriter<Lanes> writer_;
  Column column_;
  std::uint32_t* outputs_ = nullptr;
  /// The arena's, if this is the first layer, or its transpose.
  const Fold* forward_fold_ = nullptr;
  const Fold* backward_fold_ = nullptr;
  float floor_ = 0;
};

void multiply_live(const Product& product, const Arena& arena) {
  if (arena.lanes == kWideTile) return LiveProduct<kWideTile>(product, arena).run();
  LiveProduct<kNarrowTile>(product, arena).run();
}

}  // namespace
}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd {

HWY_EXPORT(multiply_live);

void multiply_live(const Product& product, const Arena& arena) {
  HWY_DYNAMIC_DISPATCH(multiply_live)(product, arena);
}

}  // namespace harrow::simd
#endif
