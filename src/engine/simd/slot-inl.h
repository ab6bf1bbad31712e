// Highway compiles this once for each instruction set, so it has a guard that toggles.
#if defined(HARROW_SIMD_SLOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HARROW_SIMD_SLOT_INL_H
#undef HARROW_SIMD_SLOT_INL_H
#else
#define HARROW_SIMD_SLOT_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/simd/kernels.h"
#include "engine/simd/ramp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {

/// As many vectors as leave a block's sums, one vector each and a weight in registers: 32 of them, or 16.
constexpr int kStrip = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;

template <int Lanes>
using SlotValues = std::array<Vector, Lanes / kLanes>;

/// Reads and writes whole slots of a tile, and keeps their flags true. Nothing here branches on a flag, as
/// that could not be predicted.
template <int Lanes>
class Slots {
 public:
  using Values = SlotValues<Lanes>;

  HWY_INLINE explicit Slots(const Arena& arena, const Write& write = {})
      : data_(arena.data),
        live_(arena.live),
        keeps_operands_(arena.keeps_operands),
        adds_(write.accumulate || write.addend != 0),
        write_(write),
        dead_(splat(arena.skips ? 0 : NAN)) {
    const Values widths = write.rectify ? load(arena.width(write.rectifier.kink)) : Values{};
    for (size_t v = 0; v < widths.size(); ++v) ramps_[v] = Ramp::of(widths[v]);
  }

  static HWY_INLINE Values load(const float* from) {
    Values values;
    for (size_t v = 0; v < values.size(); ++v) values[v] = hn::Load(kTag, from + v * kLanes);
    return values;
  }

  [[nodiscard]] HWY_INLINE Values get(std::ptrdiff_t slot) const { return load(data_ + slot * Lanes); }

  HWY_INLINE void put(std::ptrdiff_t slot, const Values& values) const {
    Vector bits = values[0];
    for (size_t v = 1; v < values.size(); ++v) bits = hn::Or(bits, values[v]);
    for (size_t v = 0; v < values.size(); ++v) hn::Store(values[v], kTag, data_ + slot * Lanes + v * kLanes);
    live_[slot] = !hn::AllTrue(kTag, bits == dead_);
  }

  HWY_INLINE void clear(std::ptrdiff_t slot) const { put(slot, Values{}); }

  /// Stores a result as the Write says.
  HWY_INLINE void write(std::ptrdiff_t slot, Values values) const {
    if (adds_) {
      const Values before = get(slot + write_.addend);
      for (size_t v = 0; v < values.size(); ++v) values[v] += before[v];
    }
    if (write_.rectify) {
      Values kept = values;
      for (size_t v = 0; v < values.size() && !keeps_operands_; ++v) kept[v] = ramps_[v](values[v]);
      put(slot + write_.rectifier.offset, kept);
      for (Vector& value : values) value = hn::Max(splat(0), value);
    } else if (write_.mask) {
      const Values slopes = get(slot + write_.rectifier.offset);
      for (size_t v = 0; v < values.size(); ++v) values[v] *= slopes[v];
    }
    put(slot, values);
  }

 private:
  float* data_;
  bool* live_;
  bool keeps_operands_;
  bool adds_;
  Write write_;
  Vector dead_;  // zero, or what nothing equals
  std::array<Ramp, Lanes / kLanes> ramps_;
};

/// Takes a block's sums from the registers. Where those hold only a part of each slot, the parts wait here.
template <int Lanes>
class BlockWriter {
 public:
  static constexpr int kSlotVectors = Lanes / kLanes;
  /// The strips that one slot takes.
  static constexpr int kParts = std::max(kSlotVectors / kStrip, 1);

  BlockWriter(const Arena& arena, const Write& write) : slots(arena, write) {}

  /// `slot_of(row, column)` says where a result goes. A block's parts come in order.
  template <size_t Height, size_t Vectors, typename SlotOf>
  HWY_INLINE void write(const std::array<std::array<Vector, Vectors>, Height>& sums, int part,
                        const SlotOf& slot_of) {
    if constexpr (kParts == 1) {
      const Slots<Lanes> own = slots;  // which the stores cannot change
#pragma GCC unroll 4
      for (size_t column = 0; column < Vectors / kSlotVectors; ++column) {
#pragma GCC unroll 16
        for (size_t row = 0; row < Height; ++row) {
          SlotValues<Lanes> values;
          for (size_t v = 0; v < kSlotVectors; ++v) values[v] = sums[row][column * kSlotVectors + v];
          own.write(slot_of(row, column), values);
        }
      }
    } else {
#pragma GCC unroll 6
      for (size_t row = 0; row < Height; ++row) {
        for (size_t v = 0; v < Vectors; ++v) parts_[row][part * Vectors + v] = sums[row][v];
      }
      for (size_t row = 0; row < Height && part + 1 == kParts; ++row)
        slots.write(slot_of(row, 0), parts_[row]);
    }
  }

  Slots<Lanes> slots;

 private:
  std::array<SlotValues<Lanes>, kParts == 1 ? 0 : kBlock> parts_;
};

}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
