#include "cluster/gpu_collectives.h"

namespace harrow {

std::unique_ptr<Collectives> join_gpus(Cluster& /*cluster*/) {
  return nullptr;
}

}  // namespace harrow
