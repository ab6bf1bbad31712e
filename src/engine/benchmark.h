#pragma once

#include "engine/engine.h"
#include "support/thread_pool.h"

namespace harrow {

struct Speed {
  /// Forward pass plus input gradient, at `batch`.
  double evaluations_per_second = 0;
  int batch = 0;
};

/// Times batches of growing size for about `seconds` each, and returns the best.
Speed measure_speed(Engine& engine, int threads, double seconds);

/// Multiply-adds in registers on all of `pool`'s threads, in operations per second.
double measure_peak(ThreadPool& pool, double seconds);

}  // namespace harrow
