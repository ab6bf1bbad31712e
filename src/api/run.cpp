#include "harrow/run.h"

#include <cstdlib>

#include "cluster/launch.h"
#include "store/hdf5_file.h"
#include "support/console.h"
#include "support/exit_status.h"
#include "workflow/fuzz_run.h"

namespace harrow {
namespace {

void leave_or_abort(Cluster& cluster) {
  try {
    cluster.leave();
  } catch (const RankLost& lost) {
    console::error(lost.what());
    cluster.abort(kExitMachine);
  }
}

/// MPI can start only once in a process, so a cluster that Harrow starts lasts until the process ends. One in
/// the caller's MPI is left after the run, which frees its communicator.
std::shared_ptr<Cluster> cluster_for_run(double timeout) {
  static std::shared_ptr<Cluster> own;
  if (own) return own;
  if (mpi_is_running()) {
    return {join_cluster(timeout).release(),
            [](Cluster* cluster) { leave_or_abort(*std::unique_ptr<Cluster>(cluster)); }};
  }
  std::shared_ptr<Cluster> cluster = join_cluster(timeout);
  if (!mpi_is_running()) return cluster;
  own = cluster;
  std::atexit([] { leave_or_abort(*own); });
  return own;
}

}  // namespace

Summary run(const Options& options) {
  const Stopwatch clock;
  start_hdf5();
  const std::shared_ptr<Cluster> cluster = cluster_for_run(Options().rank_timeout);
  try {
    const auto [folder, totals] = fuzz(*cluster, options, clock);
    return {folder,
            totals.specs,
            totals.sat,
            totals.errors,
            totals.evaluations,
            totals.seconds,
            totals.state == "stopped",
            totals.rows(status::kUnsearched),
            totals.rows(status::kNonfinite),
            totals.clean_accuracy,
            totals.robust_accuracy,
            totals.settled};
  } catch (const RankLost& lost) {
    console::error(lost.what());
    cluster->abort(kExitMachine);
    throw;
  }
}

}  // namespace harrow
