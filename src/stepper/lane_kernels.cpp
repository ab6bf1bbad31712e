#include "stepper/lane_kernels.h"

#include <algorithm>
#include <array>

#include "engine/simd/program.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stepper/lane_kernels.cpp"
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

#include "stepper/step_rule-inl.h"

void move_lanes(const TileState& tile, const float* sizes, float* points) {
  const TileState state = tile;
  const bool common = state.common_lower != nullptr;
  for (size_t input = 0, at = 0; input < state.inputs; ++input) {
    for (size_t lane = 0; lane < state.lanes; lane += kLanes, at += kLanes) {
      const Vector position = take_step(kTag, state, at, hn::LoadU(kTag, sizes + lane));
      const Vector lower =
          common ? hn::Set(kTag, state.common_lower[input]) : hn::Load(kTag, state.lower + at);
      const Vector upper =
          common ? hn::Set(kTag, state.common_upper[input]) : hn::Load(kTag, state.upper + at);
      hn::Store(point_between(position, lower, upper), kTag, points + at);
    }
  }
}

void drop_pinned(const TileState& tile, float* gradients) {
  const TileState state = tile;
  for (size_t at = 0; at < state.inputs * state.lanes; at += kLanes)
    hn::Store(unless_pinned(kTag, state, at, hn::Load(kTag, gradients + at)), kTag, gradients + at);
}

// These two take a cache line of lanes at a time, so that they pass over the state only once.
constexpr size_t kLine = kNarrowTile;
constexpr size_t kVectors = kLine / kLanes;

void latch_best(const TileState& tile, const float* improved) {
  const TileState state = tile;
  for (size_t first = 0; first < state.lanes; first += kLine) {
    if (std::all_of(improved + first, improved + first + kLine, [](float flag) { return flag == 0; }))
      continue;
    for (size_t line = first; line < state.inputs * state.lanes; line += state.lanes) {
      for (size_t lane = 0, at = line; lane < kLine; lane += kLanes, at += kLanes) {
        const auto mask = hn::LoadU(kTag, improved + first + lane) != hn::Zero(kTag);
        hn::Store(hn::IfThenElse(mask, hn::Load(kTag, state.position + at), hn::Load(kTag, state.best + at)),
                  kTag, state.best + at);
      }
    }
  }
}

std::array<Vector, kVectors> scales_of(const TileState& state, const float* gradients) {
  std::array<Vector, kVectors> totals;
  totals.fill(hn::Zero(kTag));
  for (size_t line = 0; line < state.inputs * state.lanes; line += state.lanes) {
    for (size_t v = 0; v < kVectors; ++v) totals[v] += hn::Abs(hn::Load(kTag, gradients + line + v * kLanes));
  }
  for (Vector& total : totals) total = scale_for(kTag, state.inputs, total);
  return totals;
}

void add_momentum(const TileState& tile, const float* gradients) {
  const TileState state = tile;
  for (size_t first = 0; first < state.lanes; first += kLine) {
    const std::array<Vector, kVectors> scales = scales_of(state, gradients + first);
    for (size_t line = first; line < state.inputs * state.lanes; line += state.lanes) {
      for (size_t v = 0, at = line, lane = first; v < kVectors; ++v, at += kLanes, lane += kLanes) {
        const auto turned = add_gradient(kTag, state, at, hn::Load(kTag, gradients + at), scales[v],
                                         hn::Load(kTag, state.persistence + lane));
        if (state.steady) continue;
        adapt_stride(kTag, state, at, turned, hn::Load(kTag, state.growth + lane),
                     hn::Load(kTag, state.shrinkage + lane));
      }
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
HWY_EXPORT(drop_pinned);
HWY_EXPORT(add_momentum);

void move_lanes(const TileState& state, const float* sizes, float* points) {
  HWY_DYNAMIC_DISPATCH(move_lanes)(state, sizes, points);
}

void latch_best(const TileState& state, const float* improved) {
  HWY_DYNAMIC_DISPATCH(latch_best)(state, improved);
}

void drop_pinned(const TileState& state, float* gradients) {
  HWY_DYNAMIC_DISPATCH(drop_pinned)(state, gradients);
}

void add_momentum(const TileState& state, const float* gradients) {
  HWY_DYNAMIC_DISPATCH(add_momentum)(state, gradients);
}

}  // namespace harrow::simd
#endif
