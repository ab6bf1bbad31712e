#pragma once

#include <span>
#include <vector>

#include "model/graph.h"

// Graphs made of whole networks and what the search puts around them.
namespace harrow {

/// All of `members` on the same inputs, with their outputs and their neurons one after the other.
Graph ensemble_of(std::span<const Graph> members);

/// `graph` behind a layer that rounds each input to the nearest `origin + n * step`. With any smoothing, the
/// gradient passes that layer unchanged.
Graph with_rounded_inputs(const Graph& graph, std::span<const double> origins, std::span<const double> steps);

}  // namespace harrow
