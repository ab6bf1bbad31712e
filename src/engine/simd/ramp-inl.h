// Highway compiles this once for each instruction set, so it has a guard that toggles.
#if defined(HARROW_SIMD_RAMP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HARROW_SIMD_RAMP_INL_H
#undef HARROW_SIMD_RAMP_INL_H
#else
#define HARROW_SIMD_RAMP_INL_H
#endif

#include <hwy/highway.h>

#include "model/kinks.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(kTag));

/// ReLU's smoothed slope in one vector of lanes; see Kink.
struct Ramp {
  Vector steepness;
  /// A half, but 0 where the width is.
  Vector at_zero;

  static HWY_INLINE Ramp of(Vector width) {
    return {hn::Set(kTag, 0.5F / Kink::kRamp) / hn::Max(width, hn::Set(kTag, Kink::kLeastWidth)),
            hn::IfThenElseZero(width > hn::Zero(kTag), hn::Set(kTag, 0.5F))};
  }

  HWY_INLINE Vector operator()(Vector x) const {
    return hn::Min(hn::Max(hn::MulAdd(x, steepness, at_zero), hn::Zero(kTag)), hn::Set(kTag, 1));
  }
};

HWY_INLINE Vector splat(float value) {
  return hn::Set(kTag, value);
}

}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
