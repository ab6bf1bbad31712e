#pragma once

#include <cstdint>
#include <optional>

#include "engine/simd/simd_engine.h"
#include "model/graph.h"

namespace harrow::simd {

/// What one vector holds: the same element of several lanes, or several channels of one lane.
enum class Layout : std::uint8_t { kLanes, kChannels };

const char* name_of(Layout layout);

/// The `wanted` one, or else the one that should be faster on this processor. Only kChannels has room for the
/// largest graphs.
Layout layout_for(const Graph& graph, std::optional<Layout> wanted = {});

std::unique_ptr<SimdEngine> make_engine(const Graph& graph, Layout layout, ThreadPool& pool);

}  // namespace harrow::simd
