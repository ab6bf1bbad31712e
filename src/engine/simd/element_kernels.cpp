// The kernels of every instruction but Product.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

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

Vector splat(float value) {
  return hn::Set(kTag, value);
}

/// One vector's worth of a tile's lanes.
struct Slice {
  Arena arena;  // moved on to the first of the lanes

  [[nodiscard]] Vector value(int slot) const { return hn::Load(kTag, arena.value(slot)); }
  [[nodiscard]] Vector gradient(int slot) const { return hn::Load(kTag, arena.gradient(slot)); }
  [[nodiscard]] Vector width(int kink) const {
    return kink == kNoKink ? splat(0) : hn::Load(kTag, arena.width(kink));
  }
  void set(int slot, Vector result) const { hn::Store(result, kTag, arena.value(slot)); }
  void add_gradient(int slot, Vector part) const {
    hn::Store(gradient(slot) + part, kTag, arena.gradient(slot));
  }
};

Slice slice_at(const Arena& arena, int lane) {
  return {{arena.data + lane, arena.lanes, arena.gradient_offset, arena.widths + lane}};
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

Vector apply(const op::Unary& function, Vector x) {
  using Kind = op::Unary::Kind;
  switch (function.kind) {
    case Kind::kRelu: return hn::Max(splat(0), x);
    case Kind::kLeakyRelu: return hn::IfThenElse(x > splat(0), x, x * splat(function.first));
    case Kind::kClip: return hn::Min(splat(function.second), hn::Max(splat(function.first), x));
    case Kind::kSigmoid: return splat(1) / (splat(1) + exponential(hn::Neg(x)));
    case Kind::kTanh: return hn::Tanh(kTag, x);
    case Kind::kExp: return exponential(x);
    case Kind::kLog: return logarithm(x);
    case Kind::kSqrt: return hn::Sqrt(x);
    case Kind::kSin: return wave(x, /*cosine=*/false);
    case Kind::kCos: return wave(x, /*cosine=*/true);
    case Kind::kAtan: return hn::Atan(kTag, x);
    case Kind::kErf: return error_function(x);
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
    case Kind::kFloor:
    case Kind::kTruncate:
    case Kind::kRound: break;
  }
  return splat(2) * ramp_.at_zero;
}

/// Several vectors of lanes at a time, since finding a source costs more than adding it.
template <int Vectors>
void mix_lanes(const Mix& mix, const Arena arena) {
  const int* sources = mix.rows.sources.data();
  const float* weights = mix.weights.data();
  const int* ends = mix.rows.ends.data();
  const float* bias = mix.bias.data();
  const Write write = mix.write;
  std::array<Ramp, Vectors> ramps;
  for (int v = 0; v < Vectors; ++v)
    ramps[v] = Ramp::of(slice_at(arena, v * kLanes).width(write.mask ? write.rectifier.kink : kNoKink));
  for (int row = 0, at = 0, rows = mix.rows.size(), target = mix.target; row < rows; ++row, ++target) {
    std::array<Vector, Vectors> sums;
    sums.fill(splat(bias[row]));
    for (int v = 0; v < Vectors && write.accumulate; ++v)
      sums[v] += slice_at(arena, v * kLanes).value(target);
    for (const int end = ends[row]; at < end; ++at) {
      for (int v = 0; v < Vectors; ++v)
        sums[v] = hn::MulAdd(splat(weights[at]), slice_at(arena, v * kLanes).value(sources[at]), sums[v]);
    }
    for (int v = 0; v < Vectors; ++v) {
      const Slice slice = slice_at(arena, v * kLanes);
      const int kept = target + write.rectifier.offset;
      const Vector sum = write.mask ? sums[v] * ramps[v](slice.value(kept)) : sums[v];
      if (write.rectify) slice.set(kept, sum);
      slice.set(target, write.rectify ? hn::Max(splat(0), sum) : sum);
    }
  }
}

void run(const Maximum& maximum, const Slice slice) {
  const Rows& rows = maximum.rows;
  for (int row = 0, at = 0; row < rows.size(); ++row) {
    Vector greatest = hn::Neg(hn::Inf(kTag));
    for (; at < rows.ends[row]; ++at) greatest = hn::Max(greatest, slice.value(rows.sources[at]));
    slice.set(maximum.target + row, greatest);
  }
}

void run(const Gradient<Maximum>& gradient, const Slice slice) {
  const Rows& rows = gradient.of.rows;
  const Vector steepness = splat(2) * Ramp::of(slice.width(gradient.of.kink)).steepness;
  for (int row = 0; row < rows.size(); ++row) {
    const Vector greatest = slice.value(gradient.of.target + row);
    const auto weight = [&](int slot) {
      return hn::Max(hn::MulAdd(slice.value(slot) - greatest, steepness, splat(1)), splat(0));
    };
    const auto sources = std::span(rows.sources).first(rows.ends[row]).subspan(rows.begin(row));
    Vector total = splat(0);
    for (const int slot : sources) total += weight(slot);
    const Vector share = slice.gradient(gradient.of.target + row) / hn::Max(total, splat(1));
    for (const int slot : sources) slice.add_gradient(slot, share * weight(slot));
  }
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

/// The softmax of `length` slots at the temperature that goes with `width`; see Kink.
class Distribution {
 public:
  Distribution(const Slice& slice, int first, int length, Vector width)
      : slice_(slice), first_(first), highest_(slice.value(first)), total_(splat(0)) {
    for (int i = 1; i < length; ++i) highest_ = hn::Max(highest_, slice.value(first + i));
    Vector lowest = highest_;
    for (int i = 0; i < length; ++i) {
      const Vector x = slice.value(first + i);
      lowest = hn::IfThenElse(x < highest_ - splat(op::Softmax::kMasked), lowest, hn::Min(lowest, x));
    }
    const Vector least =
        hn::IfThenElseZero(width > splat(0), (highest_ - lowest) / splat(Kink::kSoftmaxRange));
    temperature_ = hn::Max(hn::Max(width, least), splat(1));
    for (int i = 0; i < length; ++i) total_ += weight(i);
  }

  [[nodiscard]] Vector probability(int i) const { return weight(i) / total_; }

 private:
  [[nodiscard]] Vector weight(int i) const {
    return exponential((slice_.value(first_ + i) - highest_) / temperature_);
  }

  Slice slice_;
  int first_;
  Vector highest_, total_, temperature_;
};

void run(const Map<SoftmaxRows> map, const Slice slice) {
  const int length = map.function.length;
  for (int row = 0; row < map.count; row += length) {
    const Distribution softmax(slice, map.source + row, length, splat(0));
    for (int i = 0; i < length; ++i) slice.set(map.target + row + i, softmax.probability(i));
  }
}

void run(const Gradient<Map<SoftmaxRows>> gradient, const Slice slice) {
  const Map<SoftmaxRows>& map = gradient.of;
  const int length = map.function.length;
  for (int row = 0; row < map.count; row += length) {
    const Distribution softened(slice, map.source + row, length, slice.width(map.kink));
    Vector mean = splat(0);
    for (int i = 0; i < length; ++i) mean += softened.probability(i) * slice.gradient(map.target + row + i);
    for (int i = 0; i < length; ++i) {
      slice.add_gradient(map.source + row + i,
                         softened.probability(i) * (slice.gradient(map.target + row + i) - mean));
    }
  }
}

void run(const Mask mask, const Slice slice) {
  const Ramp ramp = Ramp::of(slice.width(mask.rectifier.kink));
  for (int slot = mask.first; slot < mask.first + mask.count; ++slot)
    slice.set(slot, slice.value(slot) * ramp(slice.value(slot + mask.rectifier.offset)));
}

/// The instructions above work on one vector of lanes at a time.
template <typename Sliced>
void run_tile(const Sliced& instruction, const Arena& arena) {
  for (int lane = 0; lane < arena.lanes; lane += kLanes) run(instruction, slice_at(arena, lane));
}

void run_tile(const Mix& mix, const Arena& arena) {
  constexpr int kWide = 4;
  if (arena.lanes % (kWide * kLanes) != 0) return mix_lanes<kNarrowTile / kLanes>(mix, arena);
  for (int lane = 0; lane < arena.lanes; lane += kWide * kLanes)
    mix_lanes<kWide>(mix, slice_at(arena, lane).arena);
}

void run_tile(const Product& product, const Arena& arena) {
  simd::multiply(product, arena);
}

void run_tile(const Clear& clear, const Arena& arena) {
  std::fill(arena.value(clear.first), arena.value(clear.first + clear.count), 0.0F);
}

void execute(std::span<const Instruction> instructions, const Arena& arena) {
  for (const Instruction& instruction : instructions) {
    std::visit([&](const auto& concrete) { run_tile(concrete, arena); }, instruction);
  }
}

}  // namespace
}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd {

HWY_EXPORT(execute);

void execute(std::span<const Instruction> instructions, const Arena& arena) {
  HWY_DYNAMIC_DISPATCH(execute)(instructions, arena);
}

}  // namespace harrow::simd
#endif
