#pragma once

#include <array>
#include <utility>

#include "engine/simd/channels/step.h"

namespace harrow::simd::channels {

/// Of up to three sources a, b and c.
enum class Formula : std::uint8_t {
  kCopy,
  kAdd,
  kMultiply,
  kDivide,
  kMax,
  kMask,
  /// a b + c.
  kMultiplyAdd,
  /// a b, or 0 where b is not finite.
  kFiniteProduct,
  /// -a b / c.
  kNegatedRatio,
  /// What b gets of the gradient a of max(b, c); see Kink.
  kShare,
};

/// Two axes of a Map's views. The target comes first in each array.
struct Block {
  static constexpr size_t kViews = 4;
  using Strides = std::array<std::int64_t, kViews>;

  std::array<float*, kViews> starts{};
  std::int64_t rows = 1;
  std::int64_t length = 1;
  Strides row_strides{};
  Strides strides{};
};

/// See map_kernel.cpp.
void map_block(Formula formula, const Block& block, bool accumulates, float width);

/// A formula, element by element, over any views of one shape. It also copies, transposes, fills and sums: a
/// target that repeats must accumulate.
class Map : public LocalStep {
 public:
  /// How far the target and the first source are moved on.
  using Shifts = std::vector<std::pair<std::int64_t, std::int64_t>>;

  /// With `shifts`, it runs once for each.
  Map(Formula formula, std::vector<View> read, const View& target, bool adds, int kink = kNoKink,
      Shifts shifts = {});

  void run(const Frame& frame, const Progress& progress) const override;
  void run_on(const Frame& frame, Range range) const override;
  [[nodiscard]] std::int64_t grain() const override { return is_in_order_ ? 1 : 0; }
  [[nodiscard]] double cycles() const override;

 private:
  struct Axis {
    std::int64_t size;
    Block::Strides strides;
  };

  [[nodiscard]] std::vector<Axis> merged_axes() const;
  [[nodiscard]] Block block_in(const Frame& frame) const;
  void run_from(size_t axis, Block block, float width) const;

  Formula formula_;
  int kink_;
  Shifts shifts_;
  /// The axes around the block, outermost first.
  std::vector<Axis> outer_;
  Block block_;
  bool is_in_order_;
};

}  // namespace harrow::simd::channels
