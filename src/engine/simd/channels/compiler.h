#pragma once

#include "engine/simd/channels/program.h"

namespace harrow::simd::channels {

/// That is quick, as a product gets its code and its weights only when it first runs.
Program compile(const Graph& graph);

}  // namespace harrow::simd::channels
