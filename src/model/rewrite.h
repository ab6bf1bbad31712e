#pragma once

#include <optional>

#include "model/graph.h"

namespace harrow {

/// An equivalent graph, up to rounding, with fewer nodes: scaling is folded into the layer before it, chains
/// such as Sign(Sign(x) + c) become one step, transposes that cancel are removed, and so is dead code. See
/// also recognize_layers().
Graph simplify(Graph graph);

/// The graph without its last Softmax, if it ends in one over all of its outputs. The outputs keep their
/// order, and no longer saturate.
std::optional<Graph> without_final_softmax(const Graph& graph);

}  // namespace harrow
