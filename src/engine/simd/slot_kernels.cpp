// Runs a program, and has the kernels that take whole slots, and so can tell which are dead.

#include <algorithm>
#include <span>

#include "engine/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/slot_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/slot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {
namespace {

template <int Lanes>
void run_tile(const Product& product, const Arena& arena) {
  simd::multiply(product, arena);
}

template <int Lanes>
void run_tile(const Mix& mix, const Arena& arena) {
  const int* sources = mix.rows.sources.data();
  const float* weights = mix.weights.data();
  const int* ends = mix.rows.ends.data();
  const float* bias = mix.bias.data();
  const Slots<Lanes> slots(arena, mix.write);
  for (int row = 0, at = 0, rows = mix.rows.size(), target = mix.target; row < rows; ++row, ++target) {
    SlotValues<Lanes> sums;
    sums.fill(splat(bias[row]));
    for (const int end = ends[row]; at < end; ++at) {
      const SlotValues<Lanes> source = slots.get(sources[at]);
      for (size_t v = 0; v < sums.size(); ++v) sums[v] = hn::MulAdd(splat(weights[at]), source[v], sums[v]);
    }
    slots.write(target, sums);
  }
}

template <int Lanes>
void run_tile(const Maximum& maximum, const Arena& arena) {
  const Rows& rows = maximum.rows;
  const Slots<Lanes> slots(arena);
  for (int row = 0, at = 0; row < rows.size(); ++row) {
    SlotValues<Lanes> greatest;
    greatest.fill(hn::Neg(hn::Inf(kTag)));
    for (; at < rows.ends[row]; ++at) {
      const SlotValues<Lanes> source = slots.get(rows.sources[at]);
      for (size_t v = 0; v < greatest.size(); ++v) greatest[v] = hn::Max(greatest[v], source[v]);
    }
    slots.put(maximum.target + row, greatest);
  }
}

/// Divides the gradient of a Maximum among its sources; see Kink.
template <int Lanes>
class MaximumShares {
 public:
  MaximumShares(const Maximum& maximum, const Arena& arena)
      : maximum_(maximum), slots_(arena), offset_(arena.gradient_offset) {
    const Values widths = maximum.kink == kNoKink ? Values{} : Slots<Lanes>::load(arena.width(maximum.kink));
    for (size_t v = 0; v < widths.size(); ++v) steepness_[v] = steepness_in_maximum(widths[v]);
  }

  [[nodiscard]] std::span<const int> sources(int row) const {
    return std::span(maximum_.rows.sources).first(maximum_.rows.ends[row]).subspan(maximum_.rows.begin(row));
  }

  /// Calls `take(slot, part)` with the slot of each source's gradient.
  template <typename Take>
  HWY_INLINE void share(int row, const Take& take) const {
    const Values greatest = slots_.get(maximum_.target + row);
    Values total{};
    for (const int slot : sources(row)) {
      const Values weights = weights_of(slot, greatest);
      for (size_t v = 0; v < total.size(); ++v) total[v] += weights[v];
    }
    Values unit = slots_.get(maximum_.target + row + offset_);
    for (size_t v = 0; v < unit.size(); ++v) unit[v] /= hn::Max(total[v], splat(1));
    for (const int slot : sources(row)) {
      Values part = weights_of(slot, greatest);
      for (size_t v = 0; v < part.size(); ++v) part[v] *= unit[v];
      take(slot + offset_, part);
    }
  }

 private:
  using Values = SlotValues<Lanes>;

  [[nodiscard]] HWY_INLINE Values weights_of(int slot, const Values& greatest) const {
    Values weights = slots_.get(slot);
    for (size_t v = 0; v < weights.size(); ++v)
      weights[v] = weight_in_maximum(weights[v], greatest[v], steepness_[v]);
    return weights;
  }

  const Maximum& maximum_;
  Slots<Lanes> slots_;
  int offset_;
  Values steepness_;
};

template <int Lanes>
void run_tile(const Gradient<Maximum>& gradient, const Arena& arena) {
  const MaximumShares<Lanes> shares(gradient.of, arena);
  const Slots<Lanes> slots(arena, {.accumulate = true});
  for (int row = 0; row < gradient.of.rows.size(); ++row) {
    if (arena.live[gradient.of.target + row + arena.gradient_offset])
      shares.share(row, [&](int slot, const SlotValues<Lanes>& part) HWY_ATTR { slots.write(slot, part); });
  }
}

template <int Lanes>
void run_tile(const Unpool& unpool, const Arena& arena) {
  const MaximumShares<Lanes> shares(unpool.of, arena);
  const Slots<Lanes> slots(arena, unpool.write);
  // Slots that hold their own slopes, and are dead, have their gradients already.
  const bool holds_slopes = unpool.write.mask && unpool.write.rectifier.offset == 0;
  const bool* live = arena.live + arena.gradient_offset;
  for (int row = 0; row < unpool.of.rows.size(); ++row) {
    int open = holds_slopes ? 0 : 1;
    for (const int slot : shares.sources(row)) open += static_cast<int>(live[slot]);
    if (open == 0) continue;
    if (holds_slopes && !live[unpool.of.target + row]) {
      for (const int slot : shares.sources(row)) slots.clear(slot + arena.gradient_offset);
    } else {
      shares.share(row, [&](int slot, const SlotValues<Lanes>& part) HWY_ATTR { slots.write(slot, part); });
    }
  }
}

template <int Lanes>
void run_tile(const Gate& gate, const Arena& arena) {
  for (int row = 0, at = 0; row < gate.rows.size(); ++row) {
    int live = 0;
    for (; at < gate.rows.ends[row]; ++at) live += static_cast<int>(arena.live[gate.rows.sources[at]]);
    arena.live[gate.target + row] = live > 0;
  }
}

template <int Lanes>
void run_tile(const Mask& mask, const Arena& arena) {
  const Slots<Lanes> slots(arena);
  for (int slot = mask.first; slot < mask.first + mask.count; ++slot) {
    SlotValues<Lanes> values = slots.get(slot);
    const SlotValues<Lanes> slopes = slots.get(slot + mask.rectifier.offset);
    for (size_t v = 0; v < values.size(); ++v) values[v] *= slopes[v];
    slots.put(slot, values);
  }
}

template <int Lanes>
void run_tile(const Clear& clear, const Arena& arena) {
  std::fill(arena.value(clear.first), arena.value(clear.first + clear.count), 0.0F);
  std::fill_n(arena.live + clear.first, clear.count, !arena.skips);
}

void execute(std::span<const Instruction> instructions, const Arena& arena) {
  for (const Instruction& instruction : instructions) {
    std::visit(
        [&](const auto& concrete) {
          if constexpr (!requires { run_tile<kWideTile>(concrete, arena); }) {
            execute_by_vectors(instruction, arena);
          } else if (arena.lanes == kWideTile) {
            run_tile<kWideTile>(concrete, arena);
          } else {
            run_tile<kNarrowTile>(concrete, arena);
          }
        },
        instruction);
  }
}

}  // namespace
}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd {

HWY_EXPORT(execute);

void execute(std::span<const Instruction> instructions, const Arena& arena) {
  HWY_DYNAMIC_DISPATCH(execute)(instructions, arena);
}

}  // namespace harrow::simd
#endif
