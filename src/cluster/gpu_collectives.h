#pragma once

#include <memory>
#include <string>

#include "cluster/cluster.h"

namespace harrow {

/// See support/torch_module.h. Both are null in a module without NCCL. They throw RankLost, as does the link.
struct NcclEntries {
  static constexpr const char* kSymbol = "harrow_nccl";

  /// For one rank to make, and all to join with.
  std::string (*make_id)();
  /// Does not wait for the other ranks: the link is ready once its finished() says yes.
  std::unique_ptr<Collectives> (*join)(const std::string& id, int rank, int size);
};

struct GpuLink {
  /// Null on all ranks or on none.
  std::unique_ptr<Collectives> collectives;
  /// Why it is null.
  std::string obstacle;
};

/// Collective. NCCL between the ranks, each of which must have made a GPU of its own its current device, if
/// it starts and passes a trial on all of them in time. An operation that stays on the device
/// for `timeout` seconds is abandoned, and a rank counts as lost.
GpuLink join_gpus(Cluster& cluster, double timeout);
GpuLink join_gpus(Cluster& cluster, double timeout, const NcclEntries& nccl);

}  // namespace harrow
