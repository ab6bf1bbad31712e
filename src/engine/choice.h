#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "model/model.h"
#include "support/thread_pool.h"

namespace harrow {

/// What a rank computes on.
struct Hardware {
  ThreadPool& pool;
  /// A CUDA device, or -1 for the CPU.
  int gpu = -1;
};

struct EngineChoice {
  std::string name;
  std::string reason;
};

/// Why the engine called `name` cannot run `model` on `hardware`; empty if it can.
std::string engine_obstacle(std::string_view name, const Model& model, const Hardware& hardware);

/// Resolves `auto` to the fastest engine that covers `model`. Throws InputError if a named one does not.
EngineChoice choose_engine(std::string_view requested, const Model& model, const Hardware& hardware);

/// `simd` or `torch`, for a model's own graph or a rewrite of it.
std::unique_ptr<Engine> make_engine(std::string_view name, const Graph& graph, const Hardware& hardware);

}  // namespace harrow
