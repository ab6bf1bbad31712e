#include "cluster/gpu_collectives.h"

namespace harrow {

extern "C" const NcclEntries harrow_nccl = {};

}  // namespace harrow
