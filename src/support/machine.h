#pragma once

#include <string>

namespace harrow {

std::string host_name();

/// The CPUs that this process may run on. Processes with equal `mask` on one host compete for them.
struct CpuAllowance {
  int count = 1;  // lowered to a container's CPU quota, if there is one
  std::string mask;
};
CpuAllowance cpu_allowance();

/// The value of an environment variable; empty if it is not set.
std::string environment_variable(const char* name);

}  // namespace harrow
