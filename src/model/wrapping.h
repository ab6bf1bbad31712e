#pragma once

#include <optional>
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

/// `graph` behind a layer that gives its inputs a mean of 0 and a variance of 1; see op::Normalize.
Graph with_standardized_inputs(const Graph& graph, float epsilon);

struct EmbeddedGraph {
  Graph graph;
  /// [token][width].
  Floats table;
  std::int64_t width;
};
/// `graph` with further inputs after its own, in place of what it looks up for so many `tokens` in its
/// largest table. Nothing if it has no such.
std::optional<EmbeddedGraph> with_embeddings_as_inputs(const Graph& graph, std::int64_t tokens);

}  // namespace harrow
