#pragma once

#include <map>
#include <string_view>

#include "coverage/profile.h"
#include "harrow/options.h"
#include "records/worker.h"
#include "support/random.h"
#include "support/thread_pool.h"

namespace harrow {

/// What all of a rank's rows and models share.
struct SearchContext {
  const Options& options;
  ThreadPool& pool;
  Random random;
  Profiles profiles;
  WorkerOutput output;
  std::int64_t evaluations = 0;
  /// The chunks that ran as one replay of a CUDA graph.
  std::int64_t graph_replays = 0;
  /// By mutator.
  std::map<std::string_view, Yield> yields;

  /// The threads that batches are sized for. Under a budget in evaluations that is a fixed number, so that
  /// the findings do not depend on the machine.
  [[nodiscard]] int planned_threads() const { return options.evaluations ? 8 : pool.size(); }
};

}  // namespace harrow
