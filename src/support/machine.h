#pragma once

#include <string>

namespace harrow {

std::string host_name();

/// The CPUs that this process may run on. Processes with equal `mask` on one host compete for them.
struct CpuAllowance {
  int count = 1;  // lowered to a container's CPU quota, if there is one
  std::string mask;
  /// What the job may use on this host, whatever a launcher has bound the process to.
  int on_host = 1;
  /// SLURM_CPUS_PER_TASK, if Slurm has not bound the process; else 0.
  int per_task = 0;
};
CpuAllowance cpu_allowance();

/// The value of an environment variable; empty if it is not set.
std::string environment_variable(const char* name);

}  // namespace harrow
