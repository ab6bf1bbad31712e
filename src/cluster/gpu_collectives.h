#pragma once

#include <memory>

#include "cluster/cluster.h"

namespace harrow {

/// Collective. NCCL between the ranks, each of which must have made a GPU of its own its current device. Null
/// in a build without NCCL.
std::unique_ptr<Collectives> join_gpus(Cluster& cluster);

}  // namespace harrow
