#pragma once

#include "model/graph.h"

// Whole layers, and the small operations that they are made of.
namespace harrow {

/// Of rows of this `length`, with no scale or bias.
op::Normalize plain_normalization(float epsilon, std::int64_t length);

/// Where `graph` spells out a gated activation, a Normalize or an Attention, puts that operation in place of
/// the last node. It leaves dead code. Returns whether there were any.
bool recognize_layers(Graph& graph);

/// The graph with each Normalize and Attention spelled out. It has the same kinks and neurons, in order.
Graph expand_layers(const Graph& graph);

}  // namespace harrow
