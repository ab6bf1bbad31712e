#include "engine/simd/products.h"

#include <algorithm>
#include <map>

#include "engine/simd/kernels.h"

namespace harrow::simd {
namespace {

/// Blocks of nearly equal height, since a short last one would leave the multipliers idle.
std::vector<Product::Block> split_outputs(int width, int tallest) {
  const int count = (width + tallest - 1) / tallest;
  std::vector<Product::Block> blocks;
  for (int block = 0, first = 0; block < count; ++block) {
    blocks.push_back({first, width / count + (block < width % count ? 1 : 0)});
    first += blocks.back().height;
  }
  return blocks;
}

std::vector<float> pack_weights(const LayerPlan& plan, const std::vector<Product::Block>& blocks) {
  std::vector<float> packed;
  packed.reserve(static_cast<size_t>(plan.taps) * plan.depth * plan.width);
  for (const Product::Block& block : blocks) {
    for (int tap = 0; tap < plan.taps; ++tap) {
      for (int input = 0; input < plan.depth; ++input) {
        const float* weights = plan.weights + tap * plan.tap_stride + input * plan.depth_stride;
        for (int row = 0; row < block.height; ++row)
          packed.push_back(weights[(block.first + row) * plan.width_stride]);
      }
    }
  }
  return packed;
}

std::vector<Product::Group> group_columns(const LayerPlan& plan) {
  std::map<std::vector<int>, Product::Group> by_taps;
  auto link = plan.links.begin();
  for (int column = 0; column < std::ssize(plan.targets); ++column) {
    std::vector<int> taps;
    std::vector<int> sources;
    for (; link != plan.links.end() && link->output == column; ++link) {
      taps.push_back(link->tap);
      sources.push_back(plan.sources[link->input]);
    }
    Product::Group& group = by_taps[taps];
    group.targets.push_back(plan.targets[column]);
    group.sources.insert(group.sources.end(), sources.begin(), sources.end());
  }
  std::vector<Product::Group> groups;
  for (auto& [taps, group] : by_taps) {
    group.taps = taps;
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace

LayerPlan LayerPlan::transposed(int offset) const {
  LayerPlan back = *this;
  std::swap(back.depth, back.width);
  std::swap(back.depth_stride, back.width_stride);
  std::swap(back.sources, back.targets);
  for (int& slot : back.sources) slot += offset;
  for (int& slot : back.targets) slot += offset;
  for (Link& link : back.links) std::swap(link.input, link.output);
  std::ranges::sort(back.links, {}, [](const Link& link) { return std::pair(link.output, link.tap); });
  return back;
}

Product make_product(const LayerPlan& plan, const float* bias, int tile_lanes) {
  Product product{.depth = plan.depth, .width = plan.width, .taps = plan.taps};
  const bool one_vector = plan.targets.size() == 1 && tile_lanes == vector_lanes();
  product.blocks = split_outputs(plan.width, one_vector ? kTallBlock : kBlock);
  product.weights = pack_weights(plan, product.blocks);
  product.bias =
      bias == nullptr ? std::vector<float>(plan.width, 0) : std::vector<float>(bias, bias + plan.width);
  product.groups = group_columns(plan);
  return product;
}

}  // namespace harrow::simd
