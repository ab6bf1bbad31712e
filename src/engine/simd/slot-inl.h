// Highway compiles this once for each instruction set, so it has a guard that toggles.
#if defined(HARROW_SIMD_SLOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HARROW_SIMD_SLOT_INL_H
#undef HARROW_SIMD_SLOT_INL_H
#else
#define HARROW_SIMD_SLOT_INL_H
#endif

#include <hwy/highway.h>

#include <array>

#include "engine/simd/kernels.h"
#include "engine/simd/ramp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {

/// As many vectors as leave a block's sums, one vector each and a weight in registers: 32 of them, or 16.
constexpr int kStrip = kLanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// Moves a block's sums from registers to rows of kWideTile floats.
template <int Height, int Vectors>
HWY_INLINE void store_sums(const std::array<std::array<Vector, Vectors>, Height>& sums, float* rows) {
#pragma GCC unroll 12
  for (int row = 0; row < Height; ++row, rows += kWideTile) {
#pragma GCC unroll 4
    for (std::ptrdiff_t v = 0; v < Vectors; ++v) hn::Store(sums[row][v], kTag, rows + v * kLanes);
  }
}

template <int Lanes>
using SlotValues = std::array<Vector, Lanes / kLanes>;

/// Reads and writes whole slots of a tile, and keeps their flags true. A slot that is dead and stays so is not
/// touched, and so takes no room in the cache. Nothing here branches on a flag, as that could not be predicted.
template <int Lanes>
class Slots {
 public:
  using Values = SlotValues<Lanes>;

  HWY_INLINE explicit Slots(const Arena& arena, const Write& write = {})
      : data_(arena.data), live_(arena.live), all_live_(!arena.skips), keeps_operands_(arena.keeps_operands), write_(write), sink_(sink()) {
    const Values widths = load(write.rectify ? arena.width(write.rectifier.kink) : kZeros.data());
    for (size_t v = 0; v < widths.size(); ++v) ramps_[v] = Ramp::of(widths[v]);
  }

  static HWY_INLINE Values load(const float* from) {
    Values values;
    for (size_t v = 0; v < values.size(); ++v) values[v] = hn::Load(kTag, from + v * kLanes);
    return values;
  }

  [[nodiscard]] HWY_INLINE Values get(int slot) const { return load(address(slot)); }
  /// The same, for slots that are often dead.
  [[nodiscard]] HWY_INLINE Values get_if_live(int slot) const {
    return load(either(live_[slot], address(slot), kZeros.data()));
  }

  HWY_INLINE void put(int slot, const Values& values) const {
    Vector bits = values[0];
    for (size_t v = 1; v < values.size(); ++v) bits = hn::Or(bits, values[v]);
    const bool live = !hn::AllTrue(kTag, bits == splat(0)) | all_live_;
    float* to = either(live | live_[slot], address(slot), sink_);
    for (size_t v = 0; v < values.size(); ++v) hn::Store(values[v], kTag, to + v * kLanes);
    live_[slot] = live;
  }

  HWY_INLINE void clear(int slot) const { put(slot, Values{}); }

  /// Stores a result as the Write says.
  HWY_INLINE void write(int slot, Values values) const {
    if (write_.accumulate) {
      const Values before = get(slot);
      for (size_t v = 0; v < values.size(); ++v) values[v] += before[v];
    }
    if (write_.mask) {
      const Values slopes = get(slot + write_.rectifier.offset);
      for (size_t v = 0; v < values.size(); ++v) values[v] *= slopes[v];
    }
    if (write_.rectify) {
      Values kept = values;
      for (size_t v = 0; v < values.size() && !keeps_operands_; ++v) kept[v] = ramps_[v](values[v]);
      put(slot + write_.rectifier.offset, kept);
      for (Vector& value : values) value = hn::Max(splat(0), value);
    }
    put(slot, values);
  }

 private:
  [[nodiscard]] HWY_INLINE float* address(int slot) const { return data_ + std::ptrdiff_t{slot} * Lanes; }

  template <typename Float>
  static HWY_INLINE Float* either(bool first, std::type_identity_t<Float*> one, Float* other) {
    return __builtin_expect_with_probability(first, 1, 0.5) ? one : other;
  }

  /// Where the writes go that are not needed.
  static float* sink() {
    alignas(64) thread_local std::array<float, kWideTile> floats;
    return floats.data();
  }

  float* data_;
  bool* live_;
  bool all_live_;
  bool keeps_operands_;
  Write write_;
  float* sink_;
  std::array<Ramp, Lanes / kLanes> ramps_;
};

}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
