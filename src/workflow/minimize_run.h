#pragma once

#include <functional>
#include <string>

#include "cluster/cluster.h"
#include "harrow/options.h"
#include "store/run_folder.h"

namespace harrow {

struct Minimizing {
  /// The norm that was used.
  std::string norm;
  /// The findings that a stop has left out, on all ranks.
  std::int64_t left = 0;
};

/// Collective. Minimizes the deepest finding of each row and target, in `norm` or else the run's own, and
/// merges the results into the store. It leaves out those that have had the same norm and budget. `go_on` is
/// told how far this rank has come, and returns false to stop.
Minimizing minimize_run(Cluster& cluster, const RunFolder& folder, const std::string& norm,
                        const Options& options, const std::function<bool(const std::string&)>& go_on);

}  // namespace harrow
