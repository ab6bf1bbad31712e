// The functions of one element, and their slopes, for both layouts. Highway compiles this once for each
// instruction set, so it has a guard that toggles.
#if defined(HARROW_SIMD_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HARROW_SIMD_FUNCTIONS_INL_H
#undef HARROW_SIMD_FUNCTIONS_INL_H
#else
#define HARROW_SIMD_FUNCTIONS_INL_H
#endif

#include <hwy/highway.h>
// Needs highway.h first.
#include <hwy/contrib/math/math-inl.h>

#include <array>
#include <cmath>
#include <numbers>

#include "engine/simd/ramp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::HWY_NAMESPACE {

/// Highway's Exp is only defined while the result is finite.
inline Vector exponential(Vector x) {
  constexpr float kLargest = 88.7F;
  const auto overflows = x > splat(kLargest);
  const Vector result = hn::Exp(kTag, hn::IfThenZeroElse(overflows, x));
  return hn::IfThenElse(hn::IsNaN(x), x, hn::IfThenElse(overflows, hn::Inf(kTag), result));
}

/// exp(-x), for an x that is not below 0. It is cheaper, and gives 0 in place of a denormal number.
inline Vector decay(Vector x) {
  const Vector shift = splat(0x1.8p23F + 127);  // the sum's last bits are then a float's exponent
  const Vector exponent = hn::NegMulAdd(x, splat(std::numbers::log2e_v<float>), shift);
  const Vector halvings = shift - exponent;
  const Vector rest =
      hn::MulAdd(halvings, splat(-2.12194440e-4F), hn::MulSub(halvings, splat(0.693359375F), x));
  Vector series = splat(1 / 720.0F);
#pragma GCC unroll 6
  for (const float weight : {1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 0.5F, 1.0F, 1.0F})
    series = hn::MulAdd(series, rest, splat(weight));
  const Vector power =
      hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>(), exponent)));
  return hn::IfThenZeroElse(x > splat(87), series * power);
}

/// Highway's Sin and Cos are only defined up to 39,000.
inline Vector wave(Vector x, bool cosine) {
  const auto near = hn::Abs(x) <= splat(39000);
  const Vector safe = hn::IfThenElseZero(near, x);
  const Vector result = cosine ? hn::Cos(kTag, safe) : hn::Sin(kTag, safe);
  if (hn::AllTrue(kTag, near)) return result;
  std::array<float, kLanes> values{};
  hn::StoreU(x, kTag, values.data());
  for (float& value : values) value = cosine ? std::cos(value) : std::sin(value);
  return hn::IfThenElse(near, result, hn::LoadU(kTag, values.data()));
}

inline Vector logarithm(Vector x) {
  const Vector edge = hn::IfThenElse(x == splat(0), hn::Neg(hn::Inf(kTag)), hn::Sqrt(x));  // NaN below zero
  return hn::IfThenElse(hn::And(x > splat(0), hn::IsFinite(x)), hn::Log(kTag, x), edge);
}

/// For an x of 0 or more, erfc(x) over exp(-x^2). By Abramowitz and Stegun's formula 7.1.26, which has erfc
/// within 1.5e-7.
inline Vector scaled_tail(Vector x) {
  const Vector t = splat(1) / hn::MulAdd(x, splat(0.3275911F), splat(1));
  Vector sum = splat(1.061405429F);
#pragma GCC unroll 4
  for (const float weight : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F})
    sum = hn::MulAdd(sum, t, splat(weight));
  return sum * t;
}

/// Near 0 that is not enough, and it takes the series.
inline Vector error_function(Vector x) {
  Vector series = splat(0);
  for (const float weight :
       {-1 / 75600.0F, 1 / 9360.0F, -1 / 1320.0F, 1 / 216.0F, -1 / 42.0F, 1 / 10.0F, -1 / 3.0F, 1.0F})
    series = hn::MulAdd(series, x * x, splat(weight));
  return hn::IfThenElse(hn::Abs(x) < splat(0.75F), series * x * splat(2 * std::numbers::inv_sqrtpi_v<float>),
                        hn::CopySign(splat(1) - scaled_tail(hn::Abs(x)) * decay(x * x), x));
}

inline Vector logistic(Vector x) {
  const Vector tail = decay(hn::Abs(x));
  return hn::IfThenElse(x > splat(0), splat(1), tail) * (splat(1) / (splat(1) + tail));
}

/// The factor by which a function that gates() multiplies x.
inline Vector gate(op::Unary::Kind kind, Vector x) {
  using Kind = op::Unary::Kind;
  const Vector half = splat(0.5F);
  if (kind == Kind::kGelu) {
    const Vector tail =
        half * scaled_tail(hn::Abs(x) * splat(std::numbers::sqrt2_v<float> / 2)) * decay(half * x * x);
    return hn::IfThenElse(x > splat(0), splat(1) - tail, tail);
  }
  if (kind == Kind::kHardSwish) return hn::Clamp(hn::MulAdd(x, splat(1.0F / 6), half), splat(0), splat(1));
  if (kind == Kind::kSwish) return logistic(x);
  return logistic(splat(op::Unary::kGeluSlope) * x *
                  hn::MulAdd(splat(op::Unary::kGeluBend), x * x, splat(1)));
}

inline Vector apply(const op::Unary& function, Vector x) {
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
inline Vector logistic_slope(Vector x) {
  const Vector tail = decay(hn::Abs(x));
  const Vector nearer = splat(1) / (splat(1) + tail);
  return tail * nearer * nearer;
}

inline Vector gate_slope(op::Unary::Kind kind, Vector x) {
  using Kind = op::Unary::Kind;
  constexpr float kNormalPeak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  if (kind == Kind::kGelu) return splat(kNormalPeak) * decay(splat(0.5F) * x * x);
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

inline Vector Slope::operator()(Vector x, Vector y) const {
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
    case Kind::kErf: return splat(2 * std::numbers::inv_sqrtpi_v<float>) * decay(x * x);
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

inline Vector apply(const op::Step& levels, Vector x) {
  const Vector not_above = hn::IfThenElse(x < splat(0), splat(levels.below), splat(levels.at_zero));
  return hn::IfThenElse(x > splat(0), splat(levels.above), not_above);
}

/// As Slope.
class StepSlope {
 public:
  StepSlope(const op::Step& levels, Vector width)
      : inverse_(hn::IfThenElseZero(width > splat(Kink::kLeastWidth), splat(1) / width)),
        peak_(inverse_ * splat((levels.above - levels.below) / 2)) {}

  Vector operator()(Vector x, Vector /*y*/) const {
    const Vector u = x * inverse_;
    const Vector root = hn::MulAdd(u * splat(0.5F), u, splat(1));
    return peak_ / (root * root);
  }

 private:
  Vector inverse_, peak_;
};

/// One over the temperature of a softmax whose operands have this `range`; see Kink.
inline Vector coldness_of(Vector range, Vector width) {
  const Vector least = hn::IfThenElseZero(width > splat(0), range / splat(Kink::kSoftmaxRange));
  return splat(1) / hn::Max(hn::Max(width, least), splat(1));
}

}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
