#pragma once

#include <memory>

#include "cluster/cluster.h"

namespace harrow {

/// What the MPI module offers. All that links MPI is in that library, because merely loading MPI can take
/// longer than a short search: UCX, which Open MPI links, waits while it patches the C library.
struct MpiModule {
  static constexpr const char* kSymbol = "harrow_mpi";

  /// Whether MPI has been started and has not ended.
  bool (*is_running)();

  /// Collective. The ranks of MPI_COMM_WORLD, on a communicator of their own. Starts MPI unless it is
  /// running, and then ends it in leave().
  std::unique_ptr<Cluster> (*join)(double timeout);
};

/// Loads it on the first call. Throws MachineError if it cannot.
const MpiModule& mpi_module();

/// Whether an MPI library is among this process's global symbols.
bool mpi_is_loaded();

}  // namespace harrow
