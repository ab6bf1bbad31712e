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

/// An operand's weight in the gradient of a maximum falls so steeply below it; see Kink.
HWY_INLINE Vector steepness_in_maximum(Vector width) {
  return splat(2) * Ramp::of(width).steepness;
}

HWY_INLINE Vector weight_in_maximum(Vector x, Vector greatest, Vector steepness) {
  return hn::Max(hn::MulAdd(x - greatest, steepness, splat(1)), splat(0));
}

}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
