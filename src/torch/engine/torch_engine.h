#pragma once

#include <memory>

#include "engine/engine.h"
#include "torch/engine/torch_graph.h"

namespace harrow {

/// See EngineEntries.
std::unique_ptr<Engine> make_torch_engine(const Graph& graph, int threads, int gpu);

/// `engine` must come from make_torch_engine(). Also makes its threads LibTorch's.
const TorchGraph& network_of(const Engine& engine);

}  // namespace harrow
