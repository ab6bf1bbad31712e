#pragma once

#include <string>

#include "campaign/attempt.h"
#include "campaign/budget.h"
#include "campaign/worker.h"
#include "cluster/cluster.h"
#include "store/results.h"

namespace harrow {

/// Where a rank runs.
struct Seat {
  Cluster& cluster;
  /// Carries coverage and seeds: NCCL between GPUs, else the cluster itself.
  Collectives& bulk;
  std::string device;
  int threads;
};

/// Collective. Drives `worker` until the budget is spent, no row is open, or a signal asks for a stop; then
/// saves and merges. If any rank fails, all save what they can and throw its MachineError.
Totals run_campaign(const Seat& seat, Worker& worker, Attempt& attempt, const Budget& budget,
                    const Options& options);

}  // namespace harrow
