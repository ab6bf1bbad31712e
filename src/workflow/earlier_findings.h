#pragma once

#include <filesystem>
#include <vector>

#include "cluster/cluster.h"
#include "records/worker.h"

namespace harrow {

/// Collective. `--start-from`: the deepest findings of the run in `folder`, for the `instances` that match
/// its rows. Rank 0 matches them, and another rank opens the run only for a row that has findings. Throws
/// InputError if no row matches.
EarlierFindings earlier_findings(Cluster& cluster, const std::filesystem::path& folder,
                                 const std::vector<Instance>& instances);

}  // namespace harrow
