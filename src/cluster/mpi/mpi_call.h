#pragma once

#include <mpi.h>

#include <array>
#include <string>
#include <utility>

#include "cluster/cluster.h"

namespace harrow {

/// After a failed call the state of MPI is undefined, so that counts as a lost rank.
inline void check_mpi(int code, const char* call) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw RankLost(std::string(call) + " failed: " + text.data());
}

inline int mpi_count(size_t size) {
  if (!std::in_range<int>(size))
    throw MachineError("a message between ranks is larger than MPI's limit of 2 GiB");
  return static_cast<int>(size);
}

}  // namespace harrow
