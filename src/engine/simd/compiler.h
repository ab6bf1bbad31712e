#pragma once

#include "engine/simd/program.h"
#include "model/graph.h"

namespace harrow::simd {

/// Whether its values are few enough for a tile to hold them all.
bool fits_tiles(const Graph& graph);

/// `graph` must fit.
Program compile(const Graph& graph);

}  // namespace harrow::simd
