// The kernels that take one vector of lanes at a time, and leave their results live.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <vector>

#include "engine/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/element_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// Needs highway.h first.
#include <hwy/contrib/math/math-inl.h>

#include "engine/simd/ramp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {
namespace {

/// One vector's worth of a tile's lanes.
struct Slice {
  Arena arena;  // moved on to the first of the lanes

  [[nodiscard]] Vector value(int slot) const { return hn::Load(kTag, arena.value(slot)); }
  [[nodiscard]] Vector gradient(int slot) const { return hn::Load(kTag, arena.gradient(slot)); }
  [[nodiscard]] Vector width(int kink) const {
    return kink == kNoKink ? splat(0) : hn::Load(kTag, arena.width(kink));
  }
  void set(int slot, Vector result) const {
    hn::Store(result, kTag, arena.value(slot));
    arena.live[slot] = true;
  }
  void add_gradient(int slot, Vector part) const { set(slot + arena.gradient_offset, gradient(slot) + part); }
};

Slice slice_at(const Arena& arena, int lane) {
  return {{arena.data + lane, arena.live, arena.lanes, arena.gradient_offset, arena.widths + lane}};
}

/// Highway's Exp is only defined while the result is finite.
Vector exponential(Vector x) {
  constexpr float kLargest = 88.7F;
  const auto overflows = x > splat(kLargest);
  const Vector result = hn::Exp(kTag, hn::IfThenZeroElse(overflows, x));
  return hn::IfThenElse(hn::IsNaN(x), x, hn::IfThenElse(overflows, hn::Inf(kTag), result));
}

/// Highway's Sin and Cos are only defined up to 39,000.
Vector wave(Vector x, bool cosine) {
  const auto near = hn::Abs(x) <= splat(39000);
  const Vector safe = hn::IfThenElseZero(near, x);
  const Vector result = cosine ? hn::Cos(kTag, safe) : hn::Sin(kTag, safe);
  if (hn::AllTrue(kTag, near)) return result;
  std::array<float, kLanes> values{};
  hn::StoreU(x, kTag, values.data());
  for (float& value : values) value = cosine ? std::cos(value) : std::sin(value);
  return hn::IfThenElse(near, result, hn::LoadU(kTag, values.data()));
}

Vector logarithm(Vector x) {
  const Vector edge = hn::IfThenElse(x == splat(0), hn::Neg(hn::Inf(kTag)), hn::Sqrt(x));  // NaN below zero
  return hn::IfThenElse(hn::And(x > splat(0), hn::IsFinite(x)), hn::Log(kTag, x), edge);
}

/// Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7; and near 0, where that is not enough, the
/// series.
Vector error_function(Vector x) {
  const Vector t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.3275911F), splat(1));
  Vector sum = splat(0);
  for (const float weight : {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
    sum = (sum + splat(weight)) * t;
  }
  Vector series = splat(0);
  for (const float weight :
       {-1 / 75600.0F, 1 / 9360.0F, -1 / 1320.0F, 1 / 216.0F, -1 / 42.0F, 1 / 10.0F, -1 / 3.0F, 1.0F})
    series = hn::MulAdd(series, x * x, splat(weight));
  return hn::IfThenElse(hn::Abs(x) < splat(0.75F), series * x * splat(2 * std::numbers::inv_sqrtpi_v<float>),
                        hn::CopySign(splat(1) - sum * exponential(hn::Neg(x * x)), x));
}

Vector logistic(Vector x) {
  return splat(1) / (splat(1) + exponential(hn::Neg(x)));
}

/// The factor by which a function that gates() multiplies x.
Vector gate(op::Unary::Kind kind, Vector x) {
  using Kind = op::Unary::Kind;
  const Vector half = splat(0.5F);
  if (kind == Kind::kGelu)
    return hn::MulAdd(error_function(x / splat(std::numbers::sqrt2_v<float>)), half, half);
  if (kind == Kind::kHardSwish) return hn::Clamp(hn::MulAdd(x, splat(1.0F / 6), half), splat(0), splat(1));
  if (kind == Kind::kSwish) return logistic(x);
  return logistic(splat(op::Unary::kGeluSlope) * x *
                  hn::MulAdd(splat(op::Unary::kGeluBend), x * x, splat(1)));
}

Vector apply(const op::Unary& function, Vector x) {
  using Kind = op::Unary::Kind;
  switch (function.kind) {
    case Kind::kRelu: return hn::Max(splat(0), x);
    case Kind::kLeakyRelu: return hn::IfThenElse(x > splat(0), x, x * splat(function.first));
    case Kind::kClip: return hn::Min(splat(function.second), hn::Max(splat(function.first), x));
    case Kind::kSigmoid: return logistic(x);
    case Kind::kTanh: return hn::Tanh(kTag, x);
    case Kind::kExp: return exponential(x);
    case Kind::kLog: return logarithm(x);
    case Kind::kSqrt: return hn::Sqrt(x);
    case Kind::kSin: return wave(x, /*cosine=*/false);
    case Kind::kCos: return wave(x, /*cosine=*/true);
    case Kind::kAtan: return hn::Atan(kTag, x);
    case Kind::kErf: return error_function(x);
    case Kind::kGelu:
    case Kind::kTanhGelu:
    case Kind::kSwish:
    case Kind::kHardSwish: return x * gate(function.kind, x);
    case Kind::kFloor: return hn::Floor(x);
    case Kind::kTruncate: return hn::Trunc(x);
    case Kind::kRound: break;
  }
  return hn::Round(x);
}

/// The sigmoid's slope, which this form keeps exact far out on both sides.
Vector logistic_slope(Vector x) {
  const Vector tail = exponential(hn::Neg(hn::Abs(x)));
  return tail / ((splat(1) + tail) * (splat(1) + tail));
}

Vector gate_slope(op::Unary::Kind kind, Vector x) {
  using Kind = op::Unary::Kind;
  constexpr float kNormalPeak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  if (kind == Kind::kGelu) return splat(kNormalPeak) * exponential(splat(-0.5F) * x * x);
  if (kind == Kind::kHardSwish) return hn::IfThenElseZero(hn::Abs(x) < splat(3), splat(1.0F / 6));
  if (kind == Kind::kSwish) return logistic_slope(x);
  const Vector steepness = splat(op::Unary::kGeluSlope);
  const Vector bend = splat(op::Unary::kGeluBend) * x * x;
  return logistic_slope(steepness * x * (bend + splat(1))) * steepness * hn::MulAdd(bend, splat(3), splat(1));
}

/// The slopes of one function, smoothed over `width` if it is a Kink.
class Slope {
 public:
  Slope(const op::Unary& function, Vector width)
      : function_(function),
        ramp_(Ramp::of(width)),
        squeeze_(splat(1) / hn::Sqrt(hn::MulAdd(width, width, splat(1)))) {}

  /// At `x`, where the function's value is `y`.
  Vector operator()(Vector x, Vector y) const;

 private:
  op::Unary function_;
  Ramp ramp_;
  Vector squeeze_;
};

Vector Slope::operator()(Vector x, Vector y) const {
  using Kind = op::Unary::Kind;
  const Vector one = splat(1);
  switch (function_.kind) {
    case Kind::kRelu:
    case Kind::kLeakyRelu: return hn::MulAdd(ramp_(x), splat(1 - function_.first), splat(function_.first));
    case Kind::kClip:
      return hn::Max(one - ramp_(splat(function_.first) - x) - ramp_(x - splat(function_.second)), splat(0));
    case Kind::kSigmoid: return squeeze_ * logistic_slope(x * squeeze_);
    case Kind::kTanh: return splat(4) * squeeze_ * logistic_slope(splat(2) * x * squeeze_);
    case Kind::kExp: return y;
    case Kind::kLog: return one / x;
    case Kind::kSqrt: return splat(0.5F) / y;
    case Kind::kSin: return wave(x, /*cosine=*/true);
    case Kind::kCos: return hn::Neg(wave(x, /*cosine=*/false));
    case Kind::kAtan: return one / hn::MulAdd(x, x, one);
    case Kind::kErf: return splat(2 * std::numbers::inv_sqrtpi_v<float>) * exponential(hn::Neg(x * x));
    case Kind::kGelu:
    case Kind::kTanhGelu:
    case Kind::kSwish:
    case Kind::kHardSwish: return hn::MulAdd(x, gate_slope(function_.kind, x), gate(function_.kind, x));
    case Kind::kFloor:
    case Kind::kTruncate:
    case Kind::kRound: break;
  }
  return splat(2) * ramp_.at_zero;
}

void run(const Pairwise& pairwise, const Slice slice) {
  const int* pair = pairwise.rows.sources.data();
  for (int row = 0; row < pairwise.rows.size(); ++row, pair += 2) {
    const Vector left = slice.value(pair[0]);
    const Vector right = slice.value(pair[1]);
    const Vector kept =
        pairwise.kind == op::Binary::Kind::kMask ? hn::IfThenZeroElse(right == splat(0), left) : left;
    slice.set(pairwise.target + row,
              pairwise.kind == op::Binary::Kind::kDivide ? left / right : kept * right);
  }
}

void run(const Gradient<Pairwise>& gradient, const Slice slice) {
  const Pairwise& pairwise = gradient.of;
  const int* pair = pairwise.rows.sources.data();
  for (int row = 0; row < pairwise.rows.size(); ++row, pair += 2) {
    const Vector incoming = slice.gradient(pairwise.target + row);
    const Vector right = slice.value(pair[1]);
    Vector left = slice.value(pair[0]);
    if (pairwise.kind == op::Binary::Kind::kMask) left = hn::IfThenElseZero(hn::IsFinite(left), left);
    const bool divide = pairwise.kind == op::Binary::Kind::kDivide;
    const Vector to_left = divide ? incoming / right : incoming * right;
    slice.add_gradient(pair[0], to_left);
    slice.add_gradient(pair[1],
                       divide ? hn::Neg(to_left * slice.value(pairwise.target + row)) : incoming * left);
  }
}

void run(const Map<op::Unary> map, const Slice slice) {
  for (int i = 0; i < map.count; ++i)
    slice.set(map.target + i, apply(map.function, slice.value(map.source + i)));
}

void run(const Gradient<Map<op::Unary>> gradient, const Slice slice) {
  const Map<op::Unary>& map = gradient.of;
  const Slope slope(map.function, slice.width(map.kink));
  for (int i = 0; i < map.count; ++i) {
    slice.add_gradient(map.source + i, slice.gradient(map.target + i) *
                                           slope(slice.value(map.source + i), slice.value(map.target + i)));
  }
}

void run(const Map<op::Step> map, const Slice slice) {
  const op::Step& levels = map.function;
  for (int i = 0; i < map.count; ++i) {
    const Vector x = slice.value(map.source + i);
    const Vector not_above = hn::IfThenElse(x < splat(0), splat(levels.below), splat(levels.at_zero));
    slice.set(map.target + i, hn::IfThenElse(x > splat(0), splat(levels.above), not_above));
  }
}

void run(const Gradient<Map<op::Step>> gradient, const Slice slice) {
  const Map<op::Step>& map = gradient.of;
  const Vector width = slice.width(map.kink);
  const Vector inverse = hn::IfThenElseZero(width > splat(Kink::kLeastWidth), splat(1) / width);
  const Vector peak = inverse * splat((map.function.above - map.function.below) / 2);
  for (int i = 0; i < map.count; ++i) {
    const Vector u = slice.value(map.source + i) * inverse;
    const Vector root = hn::MulAdd(u * splat(0.5F), u, splat(1));
    slice.add_gradient(map.source + i, slice.gradient(map.target + i) * (peak / (root * root)));
  }
}

/// Writes the softmax of `length` slots from `first`, at the temperature that goes with `width` (see Kink),
/// to `weights`, which lie `stride` floats apart. They are yet to be multiplied by the result.
Vector softmax_weights(const Slice& slice, int first, int length, Vector width, float* weights,
                       std::ptrdiff_t stride) {
  Vector highest = slice.value(first);
  for (int i = 1; i < length; ++i) highest = hn::Max(highest, slice.value(first + i));
  Vector lowest = highest;
  for (int i = 0; i < length && !hn::AllTrue(kTag, width == splat(0)); ++i) {
    const Vector x = slice.value(first + i);
    lowest = hn::IfThenElse(x < highest - splat(op::Softmax::kMasked), lowest, hn::Min(lowest, x));
  }
  const Vector least = hn::IfThenElseZero(width > splat(0), (highest - lowest) / splat(Kink::kSoftmaxRange));
  const Vector coldness = splat(1) / hn::Max(hn::Max(width, least), splat(1));
  Vector total = splat(0);
  for (int i = 0; i < length; ++i, weights += stride) {
    const Vector weight = exponential((slice.value(first + i) - highest) * coldness);
    hn::StoreU(weight, kTag, weights);
    total += weight;
  }
  return splat(1) / total;
}

void run(const Map<SoftmaxRows> map, const Slice slice) {
  const int length = map.function.length;
  for (int row = 0; row < map.count; row += length) {
    const int first = map.target + row;
    const Vector scale = softmax_weights(slice, map.source + row, length, splat(0), slice.arena.value(first),
                                         slice.arena.lanes);
    for (int slot = first; slot < first + length; ++slot) slice.set(slot, slice.value(slot) * scale);
  }
}

void run(const Gradient<Map<SoftmaxRows>> gradient, const Slice slice) {
  const Map<SoftmaxRows>& map = gradient.of;
  const int length = map.function.length;
  std::vector<float> weights(static_cast<size_t>(length) * kLanes);
  for (int row = 0; row < map.count; row += length) {
    const Vector scale =
        softmax_weights(slice, map.source + row, length, slice.width(map.kink), weights.data(), kLanes);
    const auto probability = [&](int i) {
      return hn::LoadU(kTag, &weights[static_cast<size_t>(i) * kLanes]) * scale;
    };
    Vector mean = splat(0);
    for (int i = 0; i < length; ++i) mean += probability(i) * slice.gradient(map.target + row + i);
    const auto is_void = hn::IsNaN(scale);  // all of the row is masked out
    for (int i = 0; i < length; ++i) {
      const Vector part = probability(i) * (slice.gradient(map.target + row + i) - mean);
      slice.add_gradient(map.source + row + i, hn::IfThenZeroElse(is_void, part));
    }
  }
}

/// `Count` neighbouring elements of one row of the result.
template <int Count>
HWY_INLINE void multiply_row(const MatrixProduct& product, const int* left, const int* right,
                             const int* targets, const Slice& slice) {
  std::array<Vector, Count> sums;
  sums.fill(splat(0));
  const std::ptrdiff_t depth = product.depth;
  for (std::ptrdiff_t k = 0; k < depth; ++k) {
    const Vector factor = slice.value(left[k]);
    for (int i = 0; i < Count; ++i) sums[i] = hn::MulAdd(factor, slice.value(right[i * depth + k]), sums[i]);
  }
  for (int i = 0; i < Count; ++i)
    slice.set(targets[i], product.accumulate ? slice.value(targets[i]) + sums[i] : sums[i]);
}

void run(const MatrixProduct& product, const Slice slice) {
  constexpr int kTogether = 4;
  const std::ptrdiff_t depth = product.depth;
  const std::ptrdiff_t columns = product.columns;
  for (std::ptrdiff_t row = 0; row * columns < std::ssize(product.targets); ++row) {
    const int* left = &product.left[row * depth];
    const int* right = &product.right[row / product.rows * columns * depth];
    const int* targets = &product.targets[row * columns];
    std::ptrdiff_t column = 0;
    for (; column + kTogether <= columns; column += kTogether)
      multiply_row<kTogether>(product, left, right + column * depth, targets + column, slice);
    for (; column < columns; ++column)
      multiply_row<1>(product, left, right + column * depth, targets + column, slice);
  }
}

void execute_by_vectors(const Instruction& instruction, const Arena& arena) {
  std::visit(
      [&](const auto& concrete) {
        if constexpr (requires(Slice slice) { run(concrete, slice); }) {
          for (int lane = 0; lane < arena.lanes; lane += kLanes) run(concrete, slice_at(arena, lane));
        } else if constexpr (requires { run_by_lanes(concrete, arena); }) {
          run_by_lanes(concrete, arena);
        } else {
          throw std::logic_error("an instruction has no kernel");
        }
      },
      instruction);
}

}  // namespace
}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd {

HWY_EXPORT(execute_by_vectors);

void execute_by_vectors(const Instruction& instruction, const Arena& arena) {
  HWY_DYNAMIC_DISPATCH(execute_by_vectors)(instruction, arena);
}

}  // namespace harrow::simd
#endif
