#include "cluster/mpi/roll_call.h"

#include "cluster/mpi/mpi_call.h"

namespace harrow {
namespace {

/// Tags that no Channel has.
constexpr int kCall = 256;
constexpr int kAnswer = 257;

}  // namespace

void RollCall::attend() {
  for (const int tag : {kCall, kAnswer}) {
    while (true) {
      int arrived = 0;
      MPI_Status status;
      check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, communicator_, &arrived, &status), "MPI_Iprobe");
      if (arrived == 0) break;
      check_mpi(MPI_Recv(nullptr, 0, MPI_BYTE, status.MPI_SOURCE, tag, communicator_, MPI_STATUS_IGNORE),
                "MPI_Recv");
      if (tag == kCall) send(status.MPI_SOURCE, kAnswer);
      awaited_.erase(status.MPI_SOURCE);
    }
  }
}

std::set<int> RollCall::silent_ranks(double patience) {
  if (!called_) {
    for (int other = 0; other < (rank_ == 0 ? size_ : 1); ++other) {
      if (other == rank_) continue;
      awaited_.insert(other);
      send(other, kCall);
    }
    called_.emplace();
  }
  if (called_->seconds() < patience) return {};
  attend();
  if (awaited_.empty()) close();
  return awaited_;
}

void RollCall::close() {
  called_.reset();
  awaited_.clear();
}

void RollCall::send(int rank, int tag) {
  // A message to a frozen rank may never be taken, so nothing waits for it.
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Isend(nullptr, 0, MPI_BYTE, rank, tag, communicator_, &request), "MPI_Isend");
  check_mpi(MPI_Request_free(&request), "MPI_Request_free");
}

}  // namespace harrow
