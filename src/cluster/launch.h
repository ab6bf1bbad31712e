#pragma once

#include <memory>
#include <optional>

#include "cluster/cluster.h"

namespace harrow {

/// Whether MPI has been started, by Harrow or by the program that calls it. Loads no MPI into a lone process.
bool mpi_is_running();

/// Collective. The cluster that this process was launched into: MPI's ranks under a launcher, else itself
/// alone. Throws InputError if Slurm started several tasks that do not know of each other.
std::unique_ptr<Cluster> join_cluster(double timeout);

/// Whether this process is the one to print what all would: it is alone, or its launcher calls it rank 0.
bool speaks_for_launch();

/// The seconds until Slurm ends the allocation, if it has told.
std::optional<double> allocation_seconds_left();

}  // namespace harrow
