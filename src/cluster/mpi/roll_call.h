#pragma once

#include <mpi.h>

#include <optional>
#include <set>

#include "support/stopwatch.h"

namespace harrow {

/// Finds out which rank a collective is waiting for, which MPI does not tell. Rank 0 calls all others, and
/// they call only rank 0, so the messages grow with the ranks and not with their square.
class RollCall {
 public:
  RollCall(MPI_Comm communicator, int rank, int size)
      : communicator_(communicator), rank_(rank), size_(size) {}

  /// Answers other ranks' calls, and takes in the answers to ours.
  void attend();

  /// Calls the ranks, unless a call is open. Returns those that have not answered one for `patience` seconds.
  std::set<int> silent_ranks(double patience);

  /// Forgets an open call, since the ranks have shown themselves otherwise.
  void close();

 private:
  void send(int rank, int tag);

  MPI_Comm communicator_;
  int rank_;
  int size_;
  std::set<int> awaited_;
  std::optional<Stopwatch> called_;
};

}  // namespace harrow
