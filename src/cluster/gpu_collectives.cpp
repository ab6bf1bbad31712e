#include "cluster/gpu_collectives.h"

#include <algorithm>

#include "support/torch_module.h"

namespace harrow {

std::unique_ptr<Collectives> join_gpus(Cluster& cluster) {
  return join_gpus(cluster, torch_module::entries<NcclEntries>("NCCL"));
}

std::unique_ptr<Collectives> join_gpus(Cluster& cluster, const NcclEntries& nccl) {
  if (std::ranges::count(cluster.gather(nccl.join == nullptr ? "no" : "yes"), "no") > 0) return nullptr;
  const std::string id = cluster.broadcast(cluster.is_root() ? nccl.make_id() : "");
  return nccl.join(id, cluster.rank(), cluster.size());
}

}  // namespace harrow
