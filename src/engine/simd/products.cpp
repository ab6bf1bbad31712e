#include "engine/simd/products.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "engine/simd/fold.h"
#include "engine/simd/kernels.h"

namespace harrow::simd {
namespace {

/// Blocks of nearly equal height, since a short last one would leave the multipliers idle.
std::vector<Product::Block> split_outputs(Product::Block all, int tallest) {
  const int count = (all.height + tallest - 1) / tallest;
  std::vector<Product::Block> blocks;
  for (int block = 0, first = all.first; block < count; ++block) {
    blocks.push_back({first, all.height / count + (block < all.height % count ? 1 : 0)});
    first += blocks.back().height;
  }
  return blocks;
}

/// A narrow tile does few multiply-adds with each weight. So that it fetches no more than it uses when it
/// skips inputs, the weights of one input fill a cache line.
std::vector<Product::Block> panels_of(int width, int tile_lanes) {
  if (tile_lanes == kWideTile) return split_outputs({0, width}, kBlock);
  std::vector<Product::Block> panels;
  for (int first = 0; first < width; first += CacheLine::kFloats)
    panels.push_back({first, std::min(CacheLine::kFloats, width - first)});
  return panels;
}

void pack_weights(const LayerPlan& plan, const std::vector<Product::Block>& panels, Product& product) {
  const auto place = [](const std::vector<int>& order, int i) { return order.empty() ? i : order[i]; };
  product.panel = panels[0].height;
  product.lines.resize(panels.size() * plan.taps * plan.depth * product.panel / CacheLine::kFloats + 1);
  auto* packed = reinterpret_cast<float*>(product.lines.data());
  std::ptrdiff_t at = 0;
  for (const Product::Block& panel : panels) {
    for (int row = 0; row < panel.height; ++row) product.weight_starts.push_back(at + row);
    for (int tap = 0; tap < plan.taps; ++tap) {
      for (int input = 0; input < plan.depth; ++input, at += product.panel) {
        const float* weights =
            plan.weights + tap * plan.tap_stride + place(plan.input_order, input) * plan.depth_stride;
        for (int row = 0; row < panel.height; ++row)
          packed[at + row] = weights[place(plan.output_order, panel.first + row) * plan.width_stride];
      }
    }
  }
  product.has_finite_weights =
      std::all_of(packed, packed + at, [](float weight) { return std::isfinite(weight); });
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
  std::swap(back.input_order, back.output_order);
  std::swap(back.sources, back.targets);
  std::swap(back.source_step, back.target_step);
  for (int& slot : back.sources) slot += offset;
  for (int& slot : back.targets) slot += offset;
  for (Link& link : back.links) std::swap(link.input, link.output);
  std::ranges::sort(back.links, {}, [](const Link& link) { return std::pair(link.output, link.tap); });
  return back;
}

Product make_product(const LayerPlan& plan, const float* bias, int tile_lanes) {
  Product product{.depth = plan.depth,
                  .width = plan.width,
                  .taps = plan.taps,
                  .source_step = plan.source_step,
                  .target_step = plan.target_step,
                  .sampled_sources = sample_columns(plan.sources),
                  .sampled_targets = sample_columns(plan.targets),
                  .is_first_layer = plan.is_first_layer};
  const bool one_vector = plan.targets.size() == 1 && tile_lanes == vector_lanes();
  const std::vector<Product::Block> panels = panels_of(plan.width, tile_lanes);
  for (const Product::Block& panel : panels)
    std::ranges::copy(split_outputs(panel, one_vector ? kTallBlock : kBlock),
                      std::back_inserter(product.blocks));
  pack_weights(plan, panels, product);
  product.bias =
      bias == nullptr ? std::vector<float>(plan.width, 0) : std::vector<float>(bias, bias + plan.width);
  product.groups = group_columns(plan);
  return product;
}

void multiply(const Product& product, const Arena& arena) {
  if (!arena.skips || !product.has_finite_weights) return multiply_all(product, arena);
  if (arena.fold != nullptr && product.is_first_layer) {
    if (!writes_gradients(product, arena) || arena.fold->varying_share < paying_share(product, arena.lanes))
      return multiply_live(product, arena);
  }
  float share = live_share(product.sampled_sources, 0, product.depth, product.source_step, arena);
  if (product.gate)
    share *= live_share(product.sampled_targets, *product.gate, product.width, product.target_step, arena);
  return share < paying_share(product, arena.lanes) ? multiply_live(product, arena)
                                                    : multiply_all(product, arena);
}

float paying_share(const Product& product, int tile_lanes) {
  // In multiply-adds of 16 lanes: what it costs to list a column's sources, and to begin the column.
  const auto depth = static_cast<float>(product.depth);
  const float listing =
      product.source_step == 1 ? std::min(12 * std::ceil(depth / 16), 4 * depth) : 4 * depth;
  constexpr float kColumn = 60;
  const auto taps = static_cast<float>(product.taps);
  // A source feeds few sums in a thin layer, and then waits for its load, or for the sum before it.
  const auto sums = static_cast<float>(product.width * tile_lanes) / kNarrowTile;
  const float dense = std::max(sums, 2.5F);
  const float live = std::max(sums, 4.0F) * (tile_lanes == kWideTile ? 1.1F : 1.2F);
  return (dense - (listing + kColumn / taps) / depth) / live;
}

}  // namespace harrow::simd
