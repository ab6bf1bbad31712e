#include "engine/simd/layout.h"

#include <algorithm>

#include "engine/simd/channels/channel_engine.h"
#include "engine/simd/channels/compiler.h"
#include "engine/simd/channels/onednn.h"
#include "engine/simd/compiler.h"
#include "engine/simd/lane_engine.h"

namespace harrow::simd {

const char* name_of(Layout layout) {
  return layout == Layout::kLanes ? "lanes" : "channels";
}

Layout layout_for(const Graph& graph, std::optional<Layout> wanted) {
  if (!fits_tiles(graph)) return Layout::kChannels;
  if (wanted) return *wanted;
  if (!channels::Processor::here().is_served()) return Layout::kLanes;
  const Dimensions size = dimensions_of(graph);
  if (size.is_large()) return Layout::kChannels;
  // Layers with less work than this cannot pay for their calls, and a graph may have very many.
  constexpr double kLeastFlopsPerNode = 1e5;
  if (size.flops < kLeastFlopsPerNode * size.nodes) return Layout::kLanes;
  // The lanes of a tile leave many of the same ReLUs off, and skip them.
  constexpr double kUnskippedShare = 0.6;
  const double share = std::ranges::any_of(graph.nodes, &Node::is_relu) ? kUnskippedShare : 1;
  const double work = ChannelEngine::work_of(channels::compile(graph));
  return work < share * size.flops ? Layout::kChannels : Layout::kLanes;
}

std::unique_ptr<SimdEngine> make_engine(const Graph& graph, Layout layout, ThreadPool& pool) {
  if (layout == Layout::kLanes) return std::make_unique<LaneEngine>(graph, pool);
  return std::make_unique<ChannelEngine>(graph, channels::compile(graph), pool);
}

}  // namespace harrow::simd
