#pragma once

#include <memory>

#include "engine/engine.h"
#include "model/graph.h"

namespace harrow {

/// See EngineEntries.
std::unique_ptr<Engine> make_torch_engine(const Graph& graph, int threads, int gpu);

}  // namespace harrow
