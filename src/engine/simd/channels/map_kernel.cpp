#include <algorithm>

#include "engine/simd/channels/map.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/channels/map_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/simd/channels/parts-inl.h"

HWY_BEFORE_NAMESPACE();
namespace harrow::simd::channels::HWY_NAMESPACE {
namespace {

constexpr size_t sources_of(Formula formula) {
  if (formula == Formula::kCopy) return 1;
  return formula <= Formula::kMask || formula == Formula::kFiniteProduct ? 2 : 3;
}

template <Formula F>
HWY_INLINE Vector evaluate(Vector a, Vector b, Vector c, Vector steepness) {
  switch (F) {
    case Formula::kCopy: return a;
    case Formula::kAdd: return a + b;
    case Formula::kMultiply: return a * b;
    case Formula::kDivide: return a / b;
    case Formula::kMax: return hn::Max(a, b);
    case Formula::kMask: return hn::IfThenZeroElse(b == splat(0), a * b);
    case Formula::kMultiplyAdd: return hn::MulAdd(a, b, c);
    case Formula::kFiniteProduct: return hn::IfThenElseZero(hn::IsFinite(b), a * b);
    case Formula::kNegatedRatio: return hn::Neg(a / c * b);
    case Formula::kShare: break;
  }
  const Vector own = weight_in_maximum(b, hn::Max(b, c), steepness);
  return a * own / hn::Max(own + weight_in_maximum(c, hn::Max(b, c), steepness), splat(1));
}

/// For a block whose target has a stride of 1, and its sources of 0 or 1. The copy is one that stores cannot
/// change.
template <Formula F>
HWY_FLATTEN void map_rows(Block block, bool accumulates, float width) {
  const Vector steepness = steepness_in_maximum(splat(width));
  for (std::int64_t row = 0; row < block.rows; ++row) {
    for_parts(block.length, [&](auto part) HWY_ATTR {
      const auto source = [&](size_t view) HWY_ATTR {
        if (view > sources_of(F)) return splat(0);
        return block.strides[view] == 0 ? splat(*block.starts[view]) : part.load(block.starts[view]);
      };
      part.write(evaluate<F>(source(1), source(2), source(3), steepness), block.starts[0], accumulates);
    });
    for (size_t view = 0; view <= sources_of(F); ++view) block.starts[view] += block.row_strides[view];
  }
}

template <size_t... Formulas>
constexpr auto kernels_for(std::index_sequence<Formulas...> /*all*/) {
  return std::array{map_rows<static_cast<Formula>(Formulas)>...};
}
constexpr auto kKernels = kernels_for(std::make_index_sequence<static_cast<size_t>(Formula::kShare) + 1>());

/// Stores `values` a `stride` apart. With a stride of 0, that is their sum.
void scatter(const float* values, std::int64_t count, float* target, std::int64_t stride, bool accumulates) {
  if (stride == 0) {
    Vector sum = splat(0);
    for_parts(count, [&](auto part) HWY_ATTR { sum += part.load(values); });
    *target = (accumulates ? *target : 0) + hn::ReduceSum(kTag, sum);
    return;
  }
  for (std::int64_t i = 0; i < count; ++i, target += stride)
    *target = accumulates ? *target + values[i] : values[i];
}

/// Any other block goes piece by piece through short rows in which the elements are neighbours.
void map_block(Formula formula, const Block& block, bool accumulates, float width) {
  const auto kernel = kKernels.at(static_cast<size_t>(formula));
  if (block.strides[0] == 1 && std::ranges::max(block.strides) == 1) return kernel(block, accumulates, width);
  constexpr std::int64_t kPiece = 256;
  std::array<std::array<float, kPiece>, Block::kViews> rooms;
  for (std::int64_t first = 0; first < block.length; first += kPiece) {
    for (std::int64_t row = 0; row < block.rows; ++row) {
      Block piece{.length = std::min(kPiece, block.length - first), .strides = block.strides};
      for (size_t view = 0; view <= sources_of(formula); ++view) {
        const std::int64_t stride = block.strides[view];
        piece.starts[view] = block.starts[view] + row * block.row_strides[view] + first * stride;
        if (view == 0 || stride <= 1) continue;
        for (std::int64_t i = 0; i < piece.length; ++i) rooms[view][i] = piece.starts[view][i * stride];
        piece.starts[view] = rooms[view].data();
      }
      const bool scatters = block.strides[0] != 1;
      float* target = piece.starts[0];
      if (scatters) piece.starts[0] = rooms[0].data();
      kernel(piece, accumulates && !scatters, width);
      if (scatters) scatter(piece.starts[0], piece.length, target, block.strides[0], accumulates);
    }
  }
}

}  // namespace
}  // namespace harrow::simd::channels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd::channels {

HWY_EXPORT(map_block);

void map_block(Formula formula, const Block& block, bool accumulates, float width) {
  HWY_DYNAMIC_DISPATCH(map_block)(formula, block, accumulates, width);
}

}  // namespace harrow::simd::channels
#endif
