#include "stepper/ball_kernel.h"

#include "stepper/lanes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stepper/ball_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;

/// The step of the lanes in one vector, from lane `first` on.
template <Norm Kind>
class BallStep {
 public:
  BallStep(const TileState& state, const BallState& balls, float* changes, size_t first)
      : state_(state),
        balls_(balls),
        changes_(changes),
        first_(first),
        end_(state.inputs * state.lanes),
        line_(std::max(state.lanes, hn::MaxLanes(kTag))) {}

  void run() const {
    const Vector radius = of_lanes(balls_.radii);
    Vector inside = move();
    Vector outside = hn::Zero(kTag);
    if constexpr (Kind == Norm::kLinf) {
      inside = radius;
    } else {
      inside = hn::IfThenZeroElse(size_at(outside) <= radius, inside);
      static_assert(kProjectionRounds % 2 == 0);
      for (int round = 0; round < kProjectionRounds; round += 2) bisect_twice(inside, outside, radius);
    }
    hn::StoreN(size_at(inside), kTag, balls_.distances + first_, state_.lanes);
    for (size_t at = first_; at < end_; at += line_) {
      const Vector width = above(at) - below(at);
      hn::Store(hn::IfThenElseZero(width > hn::Zero(kTag), (shrunk(at, inside) - below(at)) / width), kTag,
                state_.position + at);
    }
  }

 private:
  // A tile's only lane has all of each vector.
  [[nodiscard]] HWY_INLINE Vector of_lanes(const float* numbers) const {
    return state_.lanes == 1 ? hn::Set(kTag, *numbers) : hn::LoadU(kTag, numbers + first_);
  }
  [[nodiscard]] HWY_INLINE Vector sum_by_lane(Vector parts) const {
    return state_.lanes == 1 ? hn::SumOfLanes(kTag, parts) : parts;
  }
  [[nodiscard]] HWY_INLINE Vector greatest_by_lane(Vector parts) const {
    return state_.lanes == 1 ? hn::MaxOfLanes(kTag, parts) : parts;
  }

  [[nodiscard]] HWY_INLINE Vector below(size_t at) const { return hn::Load(kTag, balls_.below + at); }
  [[nodiscard]] HWY_INLINE Vector above(size_t at) const { return hn::Load(kTag, balls_.above + at); }
  [[nodiscard]] HWY_INLINE Vector clipped(Vector change, size_t at) const {
    return hn::Clamp(change, below(at), above(at));
  }

  /// The momentum in the units of the norm.
  [[nodiscard]] HWY_INLINE Vector direction(size_t at) const {
    const Vector momentum = hn::Load(kTag, state_.momentum + at);
    const Vector width = above(at) - below(at);
    const Vector span = hn::Load(kTag, state_.upper + at) - hn::Load(kTag, state_.lower + at);
    const Vector size =
        Kind == Norm::kLinf ? hn::CopySign(hn::Set(kTag, 1), momentum) : momentum * span / width;
    return hn::IfThenElseZero(hn::And(momentum != hn::Zero(kTag), width > hn::Zero(kTag)), size);
  }

  /// `way`, or 0 if it points out of the box.
  [[nodiscard]] HWY_INLINE Vector unless_blocked(Vector way, size_t at) const {
    const Vector zero = hn::Zero(kTag);
    const Vector position = hn::Load(kTag, state_.position + at);
    return hn::IfThenElseZero(hn::IfThenElse(way > zero, hn::Set(kTag, 1) - position, position) > zero, way);
  }

  /// Writes the changes that the step leads to. Returns a threshold at which none of them is left.
  [[nodiscard]] HWY_INLINE Vector move() const {
    Vector squares = hn::Zero(kTag);
    for (size_t at = first_; at < end_; at += line_) {
      const Vector way = direction(at);
      hn::Store(way, kTag, changes_ + at);
      squares = hn::MulAdd(unless_blocked(way, at), way, squares);
    }
    Vector length = of_lanes(balls_.lengths);
    squares = sum_by_lane(squares);
    if (Kind != Norm::kLinf)
      length = hn::IfThenElseZero(squares > hn::Zero(kTag), length / hn::Sqrt(squares));
    Vector largest = hn::Zero(kTag);
    for (size_t at = first_; at < end_; at += line_) {
      const Vector width = above(at) - below(at);
      Vector change = hn::MulAdd(hn::Load(kTag, state_.position + at), width, below(at));
      change = hn::IfThenElseZero(hn::Abs(change) > width * hn::Set(kTag, Ball::kDust), change);
      change = hn::MulAdd(hn::Load(kTag, changes_ + at), length, change);
      hn::Store(change, kTag, changes_ + at);
      largest = hn::Max(largest, Kind == Norm::kL0 ? worth(change, at) : hn::Abs(change));
    }
    return Kind == Norm::kL2 ? hn::Set(kTag, 1) : greatest_by_lane(largest);
  }

  /// How much nearer to `change` the box lets an input come, in squares, than if it stayed.
  [[nodiscard]] HWY_INLINE Vector worth(Vector change, size_t at) const {
    const Vector kept = clipped(change, at);
    return kept * (change + change - kept);
  }

  [[nodiscard]] HWY_INLINE Vector shrunk(size_t at, Vector threshold) const {
    const Vector change = hn::Load(kTag, changes_ + at);
    const Vector within = hn::Clamp(change, hn::Neg(threshold), threshold);
    if constexpr (Kind == Norm::kLinf) return clipped(within, at);
    if constexpr (Kind == Norm::kL2) return clipped(hn::NegMulAdd(threshold, change, change), at);
    if constexpr (Kind == Norm::kL1) return clipped(change - within, at);
    return clipped(hn::IfThenElseZero(worth(change, at) > threshold, change), at);
  }

  /// `size` with one more input. For L2, it is a sum of squares until completed().
  [[nodiscard]] HWY_INLINE Vector grown(Vector size, size_t at, Vector threshold) const {
    const Vector change = shrunk(at, threshold);
    if constexpr (Kind == Norm::kLinf) return hn::Max(size, hn::Abs(change));
    if constexpr (Kind == Norm::kL2) return hn::MulAdd(change, change, size);
    if constexpr (Kind == Norm::kL1) return size + hn::Abs(change);
    return size + hn::IfThenElseZero(change != hn::Zero(kTag), hn::Set(kTag, 1));
  }

  [[nodiscard]] HWY_INLINE Vector completed(Vector size) const {
    if constexpr (Kind == Norm::kLinf) return greatest_by_lane(size);
    return Kind == Norm::kL2 ? hn::Sqrt(sum_by_lane(size)) : sum_by_lane(size);
  }

  [[nodiscard]] HWY_INLINE Vector size_at(Vector threshold) const {
    Vector size = hn::Zero(kTag);
    for (size_t at = first_; at < end_; at += line_) size = grown(size, at, threshold);
    return completed(size);
  }

  /// A pass waits for memory and for its last sum, so three thresholds cost little more than one.
  HWY_INLINE void bisect_twice(Vector& inside, Vector& outside, Vector radius) const {
    const Vector half = hn::Set(kTag, 0.5F);
    const Vector middle = (inside + outside) * half;
    const Vector inner = (inside + middle) * half;
    const Vector outer = (middle + outside) * half;
    Vector at_middle = hn::Zero(kTag);
    Vector at_inner = at_middle;
    Vector at_outer = at_middle;
    for (size_t at = first_; at < end_; at += line_) {
      at_middle = grown(at_middle, at, middle);
      at_inner = grown(at_inner, at, inner);
      at_outer = grown(at_outer, at, outer);
    }
    const auto first_fits = completed(at_middle) <= radius;
    const Vector next = hn::IfThenElse(first_fits, outer, inner);
    const auto next_fits = completed(hn::IfThenElse(first_fits, at_outer, at_inner)) <= radius;
    inside = hn::IfThenElse(next_fits, next, hn::IfThenElse(first_fits, middle, inside));
    outside = hn::IfThenElse(next_fits, hn::IfThenElse(first_fits, outside, middle), next);
  }

  TileState state_;
  BallState balls_;
  float* changes_;
  size_t first_;
  size_t end_;
  size_t line_;
};

void move_in_balls(const TileState& state, const BallState& balls, float* scratch) {
  for (size_t first = 0; first < state.lanes; first += hn::MaxLanes(kTag)) {
    switch (balls.norm) {
      case Norm::kEdits:  // which no stepper gets
      case Norm::kLinf: BallStep<Norm::kLinf>(state, balls, scratch, first).run(); break;
      case Norm::kL2: BallStep<Norm::kL2>(state, balls, scratch, first).run(); break;
      case Norm::kL1: BallStep<Norm::kL1>(state, balls, scratch, first).run(); break;
      case Norm::kL0: BallStep<Norm::kL0>(state, balls, scratch, first).run(); break;
    }
  }
}

}  // namespace
}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd {

HWY_EXPORT(move_in_balls);

void move_in_balls(const TileState& state, const BallState& balls, float* scratch) {
  HWY_DYNAMIC_DISPATCH(move_in_balls)(state, balls, scratch);
}

}  // namespace harrow::simd
#endif
