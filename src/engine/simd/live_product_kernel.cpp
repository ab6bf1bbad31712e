// The multiply-add kernel for a dense or convolution layer in which many slots are dead. For each column, it
// lists the live sources and the wanted outputs, and multiplies only those.

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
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
};

/// `origin` is slot 0, at the first of the lanes.
template <int Height, int Vectors>
void multiply_outputs(const Column& column, const std::uint32_t* outputs, const float* origin, float* results) {
  std::array<std::array<Vector, Vectors>, Height> sums;
  std::array<const float*, Height> weights;
#pragma GCC unroll 8
  for (int row = 0; row < Height; ++row) {
    weights[row] = column.product->weights.data() + column.product->weight_starts[outputs[row]];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sums[row][v] = splat(column.bias[outputs[row]]);
  }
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
  store_sums<Height, Vectors>(sums, results);
}

template <int Vectors, int... Heights>
constexpr auto kernels_by_height(std::integer_sequence<int, Heights...> /*heights*/) {
  return std::array{multiply_outputs<Heights + 1, Vectors>...};
}

constexpr hn::RebindToUnsigned<Tag> kWords;

/// Which of a vector's worth of flags, but no more than `left`, are true.
HWY_INLINE hn::Mask<decltype(kWords)> read_flags(const bool* flags, int left) {
  const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, Tag>(), reinterpret_cast<const std::uint8_t*>(flags));
  return hn::And(hn::PromoteTo(kWords, bytes) != hn::Zero(kWords), hn::FirstN(kWords, std::min(left, kLanes)));
}

/// Writes `first + i * step` for each i in `chosen`, and something after those.
HWY_INLINE void list(hn::Mask<decltype(kWords)> chosen, std::uint32_t first, std::uint32_t step, std::uint32_t* to) {
  const auto all = hn::Iota(kWords, 0) * hn::Set(kWords, step) + hn::Set(kWords, first);
  hn::StoreU(hn::Compress(all, chosen), kWords, to);
}

template <int Lanes>
class LiveProduct {
 public:
  LiveProduct(const Product& product, const Arena& arena)
      : product_(product), arena_(arena), slots_(arena, product.write), column_{&product} {
    thread_local std::vector<std::uint32_t> lists;
    const size_t terms = static_cast<size_t>(product.taps) * product.depth + kLanes;
    lists.resize(std::max(lists.size(), 2 * terms + product.width + kLanes));
    column_.sources = lists.data();
    column_.weights = column_.sources + terms;
    column_.bias = product.bias.data();
    outputs_ = column_.weights + terms;
    if (product.is_first_layer && arena.fold != nullptr)
      (product.groups[0].targets[0] < arena.gradient_offset ? forward_fold_ : backward_fold_) = arena.fold;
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
    const Write& write = product_.write;
    const int step = product_.target_step;
    if (forward_fold_ != nullptr) {
      column_.bias = &forward_fold_->bias[target - forward_fold_->first];
      const float* ceilings = &forward_fold_->ceilings[target - forward_fold_->first];
      return choose_outputs(target, [&](int output) { return !(ceilings[output] <= floor_); });
    }
    if (backward_fold_ != nullptr) {
      const bool* varies = &backward_fold_->varies[target - arena_.gradient_offset];
      return choose_outputs(target, [&](std::ptrdiff_t output) { return varies[output * step]; });
    }
    if (!write.mask) {
      std::iota(outputs_, outputs_ + product_.width, 0);
      return product_.width;
    }
    const bool* sloped = arena_.live + target + write.rectifier.offset;
    if (write.rectifier.offset != 0 || step != 1)
      return choose_outputs(target, [&](std::ptrdiff_t output) { return sloped[output * step]; });
    size_t count = 0;  // the slots hold their own slopes, so the others are clear already
    for (int first = 0; first < product_.width; first += kLanes) {
      const auto chosen = read_flags(sloped + first, product_.width - first);
      list(chosen, first, 1, outputs_ + count);
      count += hn::CountTrue(kWords, chosen);
    }
    return static_cast<int>(count);
  }

  template <typename Wanted>
  HWY_INLINE int choose_outputs(int slot, const Wanted& is_wanted) {
    const int slope = product_.write.rectify ? product_.write.rectifier.offset : 0;
    int count = 0;
    for (int output = 0; output < product_.width; ++output, slot += product_.target_step) {
      const bool wanted = is_wanted(output);
      outputs_[count] = output;
      count += static_cast<int>(wanted);
      if (const int stale = static_cast<int>(!wanted) & (arena_.live[slot] | arena_.live[slot + slope]); stale != 0) {
        slots_.clear(slot);
        slots_.clear(slot + slope);
      }
    }
    return count;
  }

  void list_terms(const std::vector<int>& taps, const int* sources) {
    const bool* live = forward_fold_ != nullptr ? &forward_fold_->varies[0] : arena_.live;
    const int depth = product_.depth;
    const int room = product_.blocks[0].height;
    const int step = product_.source_step;
    size_t count = 0;
    for (size_t tap = 0; tap < taps.size(); ++tap) {
      const int source = sources[tap];
      const int weight = taps[tap] * depth;
      if (step == 1 && depth > 2) {
        for (int first = 0; first < depth; first += kLanes) {
          const auto chosen = read_flags(live + source + first, depth - first);
          list(chosen, (source + first) * Lanes, Lanes, column_.sources + count);
          list(chosen, (weight + first) * room, room, column_.weights + count);
          count += hn::CountTrue(kWords, chosen);
        }
        continue;
      }
      for (int input = 0, slot = source; input < depth; ++input, slot += step) {
        column_.sources[count] = slot * Lanes;
        column_.weights[count] = (weight + input) * room;
        count += static_cast<size_t>(live[slot]);
      }
    }
    column_.terms = count;
  }

  /// In blocks of nearly equal height.
  void multiply(int target, int outputs) const {
    constexpr int kVectors = std::min(Lanes / kLanes, kStrip);
    constexpr int kHeight = kVectors == 1 ? kTallest : kBlock;
    static constexpr auto kKernels = kernels_by_height<kVectors>(std::make_integer_sequence<int, kHeight>());
    const Slots<Lanes> slots = slots_;
    const int step = product_.target_step;
    HWY_ALIGN std::array<float, size_t{kHeight} * kWideTile> sums;
    for (int first = 0, height = 0; first < outputs; first += height) {
      const int left = outputs - first;
      height = left >= 2 * kHeight ? kHeight : (left > kHeight ? (left + 1) / 2 : left);
      for (int lane = 0; lane < Lanes; lane += kVectors * kLanes)
        kKernels[height - 1](column_, outputs_ + first, arena_.data + lane, &sums[lane]);
      for (int row = 0; row < height; ++row) {
        slots.write(target + static_cast<int>(outputs_[first + row]) * step,
                    Slots<Lanes>::load(&sums[size_t{kWideTile} * row]));
      }
    }
  }

  const Product& product_;
  Arena arena_;
  Slots<Lanes> slots_;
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
