#pragma once

#include <mpi.h>

#include <array>
#include <string>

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

}  // namespace harrow
