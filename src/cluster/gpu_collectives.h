#pragma once

#include <memory>
#include <string>

#include "cluster/cluster.h"

namespace harrow {

/// See support/torch_module.h. Both are null in a module without NCCL, and both throw RankLost.
struct NcclEntries {
  static constexpr const char* kSymbol = "harrow_nccl";

  /// For one rank to make, and all to join with.
  std::string (*make_id)();
  std::unique_ptr<Collectives> (*join)(const std::string& id, int rank, int size);
};

/// Collective. NCCL between the ranks, each of which must have made a GPU of its own its current device. Null
/// if some rank has no NCCL.
std::unique_ptr<Collectives> join_gpus(Cluster& cluster);
std::unique_ptr<Collectives> join_gpus(Cluster& cluster, const NcclEntries& nccl);

}  // namespace harrow
