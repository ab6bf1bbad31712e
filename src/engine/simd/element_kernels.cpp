// The kernels that take one vector of lanes at a time, and leave their results live.

#include <algorithm>
#include <array>
#include <stdexcept>
#include <vector>

#include "engine/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/element_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/functions-inl.h"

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
  for (int i = 0; i < map.count; ++i)
    slice.set(map.target + i, apply(map.function, slice.value(map.source + i)));
}

void run(const Gradient<Map<op::Step>> gradient, const Slice slice) {
  const Map<op::Step>& map = gradient.of;
  const StepSlope slope(map.function, slice.width(map.kink));
  for (int i = 0; i < map.count; ++i) {
    slice.add_gradient(map.source + i, slice.gradient(map.target + i) *
                                           slope(slice.value(map.source + i), slice.value(map.target + i)));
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
  const Vector coldness = coldness_of(highest - lowest, width);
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
