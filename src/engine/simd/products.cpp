#include "engine/simd/products.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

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

void pack_weights(const LayerPlan& plan, Product& product) {
  const int room = product.blocks[0].height;
  product.weights.reserve(product.blocks.size() * plan.taps * plan.depth * room);
  for (const Product::Block& block : product.blocks) {
    for (int row = 0; row < block.height; ++row)
      product.weight_starts.push_back(std::ssize(product.weights) + row);
    for (int tap = 0; tap < plan.taps; ++tap) {
      for (int input = 0; input < plan.depth; ++input) {
        const float* weights = plan.weights + tap * plan.tap_stride + input * plan.depth_stride;
        for (int row = 0; row < room; ++row)
          product.weights.push_back(row < block.height ? weights[(block.first + row) * plan.width_stride] : 0);
      }
    }
  }
  product.has_finite_weights = std::ranges::all_of(product.weights, [](float w) { return std::isfinite(w); });
}

/// By the golden ratio, so that the samples do not line up in an image.
std::vector<int> sample_columns(const std::vector<int>& columns) {
  constexpr size_t kSamples = 16;
  if (columns.size() <= kSamples) return columns;
  std::vector<int> samples;
  for (size_t i = 1; i <= kSamples; ++i) {
    const double place = std::fmod(static_cast<double>(i) * std::numbers::phi, 1.0);
    samples.push_back(columns[static_cast<size_t>(place * static_cast<double>(columns.size()))]);
  }
  return samples;
}

/// About what share of the slots in such `columns`, moved on by `offset`, is live.
float live_share(const std::vector<int>& columns, int offset, int length, int step, const Arena& arena) {
  if (step != 1) return 1;
  const auto* flags = reinterpret_cast<const std::uint8_t*>(arena.live) + offset;
  int live = 0;
  for (const int first : columns) live = std::reduce(flags + first, flags + first + length, live);
  return static_cast<float>(live) / static_cast<float>(columns.size() * length);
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
  std::swap(back.source_step, back.target_step);
  for (int& slot : back.sources) slot += offset;
  for (int& slot : back.targets) slot += offset;
  for (Link& link : back.links) std::swap(link.input, link.output);
  std::ranges::sort(back.links, {}, [](const Link& link) { return std::pair(link.output, link.tap); });
  return back;
}

Product make_product(const LayerPlan& plan, const float* bias, int tile_lanes) {
  Product product{.depth = plan.depth, .width = plan.width, .taps = plan.taps,
                  .source_step = plan.source_step,
                  .target_step = plan.target_step,
                  .sampled_sources = sample_columns(plan.sources),
                  .sampled_targets = sample_columns(plan.targets),
                  .is_first_layer = plan.is_first_layer};
  const bool one_vector = plan.targets.size() == 1 && tile_lanes == vector_lanes();
  product.blocks = split_outputs(plan.width, one_vector ? kTallBlock : kBlock);
  pack_weights(plan, product);
  product.bias =
      bias == nullptr ? std::vector<float>(plan.width, 0) : std::vector<float>(bias, bias + plan.width);
  product.groups = group_columns(plan);
  return product;
}

void multiply(const Product& product, const Arena& arena) {
  if (!arena.skips || !product.has_finite_weights) return multiply_all(product, arena);
  if (arena.fold != nullptr && product.is_first_layer) return multiply_live(product, arena);
  float share = live_share(product.sampled_sources, 0, product.depth, product.source_step, arena);
  if (const Write& write = product.write; write.mask)
    share *= live_share(product.sampled_targets, write.rectifier.offset, product.width, product.target_step, arena);
  return share < paying_share(product, arena.lanes) ? multiply_live(product, arena) : multiply_all(product, arena);
}

float paying_share(const Product& product, int tile_lanes) {
  // Listing a source costs as much as some multiply-adds, and each of the others a little more.
  constexpr float kListing = 32;
  const float slowdown = tile_lanes == kWideTile ? 1.1F : 1.25F;
  return (1 - kListing / static_cast<float>(product.width * tile_lanes)) / slowdown;
}

}  // namespace harrow::simd
