#include "engine/simd/columns.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/columns.cpp"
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

using Square = std::array<Vector, kLanes>;

HWY_INLINE void transpose(Square& square) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (size_t done = 1; done < kLanes; done *= 2) {
    const Square before = square;
#pragma GCC unroll 8
    for (size_t i = 0; i < kLanes / 2; ++i) {
      square[2 * i] = hn::InterleaveWholeLower(kTag, before[i], before[i + kLanes / 2]);
      square[2 * i + 1] = hn::InterleaveWholeUpper(kTag, before[i], before[i + kLanes / 2]);
    }
  }
#endif
}

void write_columns(std::span<const float* const> arrays, size_t count, float* tile) {
  const size_t lanes = arrays.size();
  for (size_t first = 0; first < lanes; first += kLanes) {
    std::array<float, kLanes> flags;
    for (size_t i = 0; i < kLanes; ++i) flags[i] = arrays[first + i] == nullptr ? 0 : 1;
    const auto given = hn::LoadU(kTag, flags.data()) != hn::Zero(kTag);
    size_t done = 0;
    for (; hn::CountTrue(kTag, given) > 1 && done + kLanes <= count; done += kLanes) {
      Square square;
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i)
        square[i] = arrays[first + i] == nullptr ? hn::Zero(kTag) : hn::LoadU(kTag, arrays[first + i] + done);
      transpose(square);
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i) {
        float* to = tile + (done + i) * lanes + first;
        hn::Store(hn::IfThenElse(given, square[i], hn::Load(kTag, to)), kTag, to);
      }
    }
    for (size_t lane = first; lane < first + kLanes; ++lane) {
      for (size_t i = done; i < count && arrays[lane] != nullptr; ++i)
        tile[i * lanes + lane] = arrays[lane][i];
    }
  }
}

}  // namespace
}  // namespace harrow::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harrow::simd {

HWY_EXPORT(write_columns);

void write_columns(std::span<const float* const> arrays, size_t count, float* tile) {
  if (arrays.size() > 1) return HWY_DYNAMIC_DISPATCH(write_columns)(arrays, count, tile);
  if (arrays[0] != nullptr) std::copy_n(arrays[0], count, tile);
}

void read_columns(std::span<const ColumnCopy> copies, size_t count, size_t tile_lanes) {
  const size_t run = 4096 / tile_lanes;  // elements whose slots stay in cache while every lane is copied
  for (size_t first = 0; first < count; first += run) {
    for (const auto [column, array] : copies) {
      for (size_t i = first; i < std::min(first + run, count); ++i) array[i] = column[i * tile_lanes];
    }
  }
}

}  // namespace harrow::simd
#endif
