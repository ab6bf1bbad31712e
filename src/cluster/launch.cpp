#include "cluster/launch.h"

#include <fmt/format.h>

#include <ctime>

#include "cluster/mpi_module.h"
#include "cluster/solo.h"
#include "support/machine.h"
#include "support/text.h"

namespace harrow {
namespace {

std::optional<double> number_in(const char* variable) {
  return parse_number(environment_variable(variable));
}

std::optional<double> launcher_rank() {
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const std::optional<double> rank = number_in(variable)) return rank;
  }
  return std::nullopt;
}

/// The tasks that srun started, unless they are only mpirun's daemons.
int slurm_tasks() {
  return number_in("OMPI_COMM_WORLD_SIZE") ? 1
                                           : static_cast<int>(number_in("SLURM_STEP_NUM_TASKS").value_or(1));
}

}  // namespace

bool mpi_is_running() {
  // Under a launcher, the caller may have loaded MPI privately, where mpi_is_loaded() does not see it.
  return (launcher_rank() || mpi_is_loaded()) && mpi_module().is_running();
}

std::unique_ptr<Cluster> join_cluster(double timeout) {
  std::unique_ptr<Cluster> cluster;
  if (mpi_is_running() || launcher_rank()) {
    cluster = mpi_module().join(timeout);
  } else {
    cluster = std::make_unique<SoloCluster>();
  }
  if (slurm_tasks() > 1 && cluster->size() == 1) {
    cluster->leave();
    throw InputError(
        fmt::format("srun started {} tasks, but each of them is rank 0 of 1 and would repeat the others' "
                    "work; use `srun --mpi=pmix`",
                    slurm_tasks()));
  }
  return cluster;
}

bool speaks_for_launch() {
  return launcher_rank().value_or(slurm_tasks() > 1 ? number_in("SLURM_PROCID").value_or(0) : 0) == 0;
}

std::optional<double> allocation_seconds_left() {
  const std::optional<double> end = number_in("SLURM_JOB_END_TIME");
  if (!end || *end <= 0) return std::nullopt;
  return *end - static_cast<double>(std::time(nullptr));
}

}  // namespace harrow
