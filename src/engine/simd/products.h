#pragma once

#include <vector>

#include "engine/simd/program.h"

namespace harrow::simd {

/// One group of channels of a dense or convolution layer, laid over slots.
struct LayerPlan {
  int depth = 0;
  int width = 0;
  int taps = 1;
  /// The weight of (tap, input, output) is at the sum of each times its stride.
  const float* weights = nullptr;
  size_t tap_stride = 0;
  size_t depth_stride = 0;
  size_t width_stride = 0;
  /// Unless empty: the place among the weights of each input, and of each output.
  std::vector<int> input_order, output_order;
  /// The first slot of each input column and of each output column.
  std::vector<int> sources;
  std::vector<int> targets;
  /// From one slot of a column to the next.
  int source_step = 1;
  int target_step = 1;
  /// See Product.
  bool is_first_layer = false;
  /// Which column reads which, by rising tap within a column.
  std::vector<Link> links;

  /// The plan that carries gradients the other way. They lie `offset` slots after the values.
  [[nodiscard]] LayerPlan transposed(int offset) const;
};

/// Packs the weights and groups the columns. `bias` may be null.
Product make_product(const LayerPlan& plan, const float* bias, int tile_lanes);

/// Skipping pays while less than this share of the multiply-adds is left.
float paying_share(const Product& product, int tile_lanes);

}  // namespace harrow::simd
