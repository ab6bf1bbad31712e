#pragma once

#include <memory>

#include "engine/engine.h"
#include "model/graph.h"

namespace harrow {

/// Runs every operation of a Graph in LibTorch, on CUDA device `gpu`, or on `threads` CPU threads if that is
/// -1.
std::unique_ptr<Engine> make_torch_engine(const Graph& graph, int threads, int gpu);

}  // namespace harrow
