// Highway compiles this once for each instruction set, so it has a guard that toggles.
#if defined(HARROW_SIMD_PARTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HARROW_SIMD_PARTS_INL_H
#undef HARROW_SIMD_PARTS_INL_H
#else
#define HARROW_SIMD_PARTS_INL_H
#endif

#include <hwy/highway.h>

#include "engine/simd/channels/step.h"
#include "engine/simd/ramp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::channels::HWY_NAMESPACE {

using namespace harrow::simd::HWY_NAMESPACE;

/// One vector's worth of a row, from element `at` on. Only the last may be short, and reads zeros at its end.
template <bool Whole>
struct Part {
  template <typename T>
  HWY_INLINE auto load(const T* row) const {
    const hn::Rebind<T, Tag> tag;
    if constexpr (Whole) return hn::LoadU(tag, row + at);
    return hn::LoadN(tag, row + at, count);
  }
  template <typename V, typename T>
  HWY_INLINE void store(V vector, T* row) const {
    const hn::Rebind<T, Tag> tag;
    Whole ? hn::StoreU(vector, tag, row + at) : hn::StoreN(vector, tag, row + at, count);
  }
  HWY_INLINE void write(Vector vector, float* row, bool accumulates) const {
    store(accumulates ? vector + load(row) : vector, row);
  }

  HWY_INLINE Vector widen(const Half* row) const {
    return hn::PromoteTo(kTag, hn::BitCast(hn::Rebind<hwy::float16_t, Tag>(), load(row)));
  }
  HWY_INLINE void narrow(Vector vector, Half* row) const {
    store(hn::BitCast(hn::Rebind<Half, Tag>(), hn::DemoteTo(hn::Rebind<hwy::float16_t, Tag>(), vector)), row);
  }

  /// `vector`, with `fill` past the end.
  HWY_INLINE Vector padded(Vector vector, float fill) const {
    return Whole ? vector : hn::IfThenElse(hn::FirstN(kTag, count), vector, splat(fill));
  }

  std::int64_t at;
  size_t count;
};

template <typename Body>
HWY_INLINE void for_parts(std::int64_t count, const Body& body) {
  std::int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes) body(Part<true>{at, kLanes});
  if (at < count) body(Part<false>{at, static_cast<size_t>(count - at)});
}

}  // namespace harrow::simd::channels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
