#pragma once

#include <string>

#include "engine/simd/program.h"
#include "model/graph.h"

namespace harrow::simd {

/// Why `graph` cannot be compiled; empty if it can.
std::string obstacle(const Graph& graph);

/// `graph` must have no obstacle.
Program compile(const Graph& graph);

}  // namespace harrow::simd
