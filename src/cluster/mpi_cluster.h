#pragma once

#include <memory>

#include "cluster/cluster.h"

namespace harrow {

/// Whether the program has started MPI itself.
bool mpi_is_running();

/// Collective. The ranks of MPI_COMM_WORLD, on a communicator of their own. Starts MPI unless it is running,
/// and then ends it in leave().
std::unique_ptr<Cluster> join_mpi_cluster(double timeout);

}  // namespace harrow
