#pragma once

#include <string>
#include <vector>

#include "cluster/gpu_collectives.h"

/// What the module exports. These tests link its source instead.
// NOLINTNEXTLINE(readability-redundant-declaration): a batch may have its definition first
extern "C" const harrow::NcclEntries harrow_nccl;

/// CUDA and NCCL, played by MPI, as strictly as the real ones: work on a stream runs only later and in order,
/// freeing waits for all streams, device and host memory must not be confused, and all ranks must join with
/// one id. A breach fails the test.
namespace harrow::testing::stand_in {

/// The NCCL calls and the copies of this rank so far. Polls are left out.
std::vector<std::string>& calls();

enum class NcclFault : std::uint8_t {
  kNone,
  kNoId,
  /// At once, later, or by never ending.
  kStartIsRefused,
  kStartFails,
  kStartHangs,
  kCollectivesHang,
  kCollectivesDoNothing,
  kPeerHasFailed
};

/// What goes wrong on this rank.
NcclFault& fault();

}  // namespace harrow::testing::stand_in
