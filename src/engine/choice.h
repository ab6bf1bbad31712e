#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "engine/simd/layout.h"
#include "model/model.h"
#include "support/thread_pool.h"

namespace harrow {

/// What a rank computes on.
struct Hardware {
  ThreadPool& pool;
  /// A CUDA device, or -1 for the CPU.
  int gpu = -1;
  /// What the rank's models may take of its memory.
  double gpu_bytes = 0;
  /// A model may stay on the CPU where that is expected to be faster.
  bool gpu_is_optional = false;
  /// Whether the chunk kernel would run a graph there. Null where it runs none.
  bool (*fits_chunk_kernel)(const Graph& graph) = nullptr;
  /// The user's choice for `simd`.
  std::optional<simd::Layout> layout;
};

struct EngineChoice {
  std::string name;
  std::string reason;

  /// Whether it runs the model's graph, and so has gradients and neurons.
  [[nodiscard]] bool runs_graph() const { return name == "simd" || name == "torch"; }
};

/// Why the engine called `name` cannot run `model` on `hardware`; empty if it can.
std::string engine_obstacle(std::string_view name, const Model& model, const Hardware& hardware);

/// Resolves `auto` to the fastest engine that covers `model`. Throws InputError if a named one does not.
/// `lanes` is the batch, where the engine has no say in it.
EngineChoice choose_engine(std::string_view requested, const Model& model, const Hardware& hardware,
                           std::optional<std::int64_t> lanes = {});

/// `simd` or `torch`, for a model's own graph or a rewrite of it.
std::unique_ptr<Engine> make_engine(std::string_view name, const Graph& graph, const Hardware& hardware);

}  // namespace harrow
