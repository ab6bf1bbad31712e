#include "fuzz/steppers/lane_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fuzz/steppers/lane_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr size_t kLanes = hn::MaxLanes(kTag);

void move_lanes(const TileState& tile, const float* sizes, float* points) {
  const TileState state = tile;
  const Vector zero = hn::Zero(kTag);
  for (size_t at = 0; at < state.inputs * state.lanes;) {
    for (size_t lane = 0; lane < state.lanes; lane += kLanes, at += kLanes) {
      const Vector momentum = hn::Load(kTag, state.momentum + at);
      const Vector length = hn::LoadU(kTag, sizes + lane) * hn::Load(kTag, state.stride + at);
      const Vector step = hn::IfThenElseZero(momentum != zero, hn::CopySign(length, momentum));
      const Vector position = hn::Clamp(hn::Load(kTag, state.position + at) + step, zero, hn::Set(kTag, 1));
      hn::Store(position, kTag, state.position + at);
      const Vector lower = hn::Load(kTag, state.lower + at);
      const Vector upper = hn::Load(kTag, state.upper + at);
      const Vector point =
          hn::MulAdd(position, upper, hn::NegMulAdd(position, lower, lower));  // as point_at()
      hn::Store(hn::Clamp(point, lower, upper), kTag, points + at);
    }
  }
}

void latch_best(const TileState& tile, const float* improved) {
  const TileState state = tile;
  for (size_t lane = 0; lane < state.lanes; lane += kLanes) {
    const auto mask = hn::LoadU(kTag, improved + lane) != hn::Zero(kTag);
    if (hn::AllFalse(kTag, mask)) continue;
    for (size_t at = lane; at < state.inputs * state.lanes; at += state.lanes) {
      hn::Store(hn::IfThenElse(mask, hn::Load(kTag, state.position + at), hn::Load(kTag, state.best + at)),
                kTag, state.best + at);
    }
  }
}

void add_momentum(const TileState& tile, const float* gradients, float persistence) {
  const TileState state = tile;
  const size_t end = state.inputs * state.lanes;
  for (size_t lane = 0; lane < state.lanes; lane += kLanes) {
    Vector total = hn::Zero(kTag);
    for (size_t at = lane; at < end; at += state.lanes) total += hn::Abs(hn::Load(kTag, gradients + at));
    const Vector scale = hn::Set(kTag, static_cast<float>(state.inputs)) / total;
    const auto usable = hn::And(hn::IsFinite(scale), hn::IsFinite(total));
    for (size_t at = lane; at < end; at += state.lanes) {
      const Vector gradient = hn::IfThenElseZero(usable, hn::Load(kTag, gradients + at) * scale);
      hn::Store(hn::MulAdd(hn::Load(kTag, state.momentum + at), hn::Set(kTag, persistence), gradient), kTag,
                state.momentum + at);
    }
  }
}

}  // namespace
}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd {

HWY_EXPORT(move_lanes);
HWY_EXPORT(latch_best);
HWY_EXPORT(add_momentum);

void move_lanes(const TileState& state, const float* sizes, float* points) {
  HWY_DYNAMIC_DISPATCH(move_lanes)(state, sizes, points);
}

void latch_best(const TileState& state, const float* improved) {
  HWY_DYNAMIC_DISPATCH(latch_best)(state, improved);
}

void add_momentum(const TileState& state, const float* gradients, float persistence) {
  HWY_DYNAMIC_DISPATCH(add_momentum)(state, gradients, persistence);
}

}  // namespace harrow::simd
#endif
