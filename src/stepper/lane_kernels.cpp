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

HWY_INLINE Vector unless_pinned(const TileState& state, const float* gradients, size_t at) {
  const auto* bits = reinterpret_cast<const std::uint8_t*>(state.unpinned + at / kLanes);
  return hn::IfThenElseZero(hn::LoadMaskBits(kTag, bits), hn::Load(kTag, gradients + at));
}

/// The floats from one vector to the next for the same lanes.
template <size_t Lanes>
constexpr size_t kLine = std::max(Lanes, kLanes);

template <size_t Lanes>
using ByVector = std::array<Vector, kLine<Lanes> / kLanes>;

/// From an array with one number for each lane.
template <size_t Lanes>
HWY_INLINE Vector of_lanes(const float* numbers) {
  return Lanes == 1 ? hn::Set(kTag, *numbers) : hn::LoadU(kTag, numbers);
}

template <size_t Lanes>
ByVector<Lanes> scales_of(const TileState& state, const float* gradients) {
  ByVector<Lanes> totals;
  totals.fill(hn::Zero(kTag));
  for (size_t line = 0; line < state.inputs * Lanes; line += kLine<Lanes>) {
    for (size_t v = 0; v < totals.size(); ++v)
      totals[v] += hn::Abs(unless_pinned(state, gradients, line + v * kLanes));
  }
  for (Vector& total : totals)
    total = scale_for(kTag, state.inputs, Lanes == 1 ? hn::SumOfLanes(kTag, total) : total);
  return totals;
}

/// The arguments are copies, which the stores cannot change.
template <size_t Lanes, bool Adds, bool Moves>
void sweep_tile(const TileState state, const Sweep sweep) {
  ByVector<Lanes> scales;
  if constexpr (Adds) scales = scales_of<Lanes>(state, sweep.gradients);
  const bool common = state.common_lower != nullptr;
  const bool latches = sweep.improved != nullptr && std::any_of(sweep.improved, sweep.improved + Lanes,
                                                                [](float flag) { return flag != 0; });
  for (size_t input = 0, at = 0; at < state.inputs * Lanes; ++input) {
    for (size_t lane = 0; lane < Lanes; lane += kLanes, at += kLanes) {
      Vector momentum = hn::Load(kTag, state.momentum + at);
      Vector stride = hn::Load(kTag, state.stride + (state.even ? lane : at));
      if constexpr (Adds) {
        const Vector before = momentum;
        momentum = next_momentum(kTag, before, of_lanes<Lanes>(state.persistence + lane),
                                 unless_pinned(state, sweep.gradients, at), scales[lane / kLanes]);
        hn::Store(momentum, kTag, state.momentum + at);
        if (!state.steady) {
          stride = next_stride(kTag, stride, before, momentum, of_lanes<Lanes>(state.growth + lane),
                               of_lanes<Lanes>(state.shrinkage + lane));
          hn::Store(stride, kTag, state.stride + at);
        }
      }
      if (latches) {
        const auto improved = of_lanes<Lanes>(sweep.improved + lane) != hn::Zero(kTag);
        hn::Store(
            hn::IfThenElse(improved, hn::Load(kTag, state.position + at), hn::Load(kTag, state.best + at)),
            kTag, state.best + at);
      }
      if constexpr (Moves) {
        const Vector position = next_position(kTag, hn::Load(kTag, state.position + at), momentum,
                                              of_lanes<Lanes>(sweep.sizes + lane) * stride);
        const Vector lower =
            common ? hn::Set(kTag, state.common_lower[input]) : hn::Load(kTag, state.lower + at);
        const Vector upper =
            common ? hn::Set(kTag, state.common_upper[input]) : hn::Load(kTag, state.upper + at);
        hn::Store(position, kTag, state.position + at);
        hn::Store(point_between(position, lower, upper), kTag, sweep.points + at);
        if constexpr (!Adds)
          hn::StoreMaskBits(kTag, lower != upper,
                            reinterpret_cast<std::uint8_t*>(state.unpinned + at / kLanes));
      }
    }
  }
}

template <size_t Lanes>
void sweep_width(const TileState& state, const Sweep& sweep) {
  const bool moves = sweep.points != nullptr;
  if (sweep.gradients != nullptr)
    return moves ? sweep_tile<Lanes, true, true>(state, sweep) : sweep_tile<Lanes, true, false>(state, sweep);
  return moves ? sweep_tile<Lanes, false, true>(state, sweep) : sweep_tile<Lanes, false, false>(state, sweep);
}

void sweep_lanes(const TileState& state, const Sweep& sweep) {
  if (state.lanes == 1) return sweep_width<1>(state, sweep);
  return state.lanes == kWideTile ? sweep_width<kWideTile>(state, sweep)
                                  : sweep_width<kNarrowTile>(state, sweep);
}

}  // namespace
}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd {

HWY_EXPORT(sweep_lanes);

void sweep_lanes(const TileState& state, const Sweep& sweep) {
  HWY_DYNAMIC_DISPATCH(sweep_lanes)(state, sweep);
}

}  // namespace harrow::simd
#endif
