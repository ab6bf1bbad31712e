#pragma once

#include <malloc.h>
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

/// Has the allocator keep what is freed. Loading a model, and each pass, frees what the next step needs, and
/// memory that has gone back to the system costs a fault for each page.
inline void keep_freed_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 1 << 30);
}

/// The value of an environment variable; empty if it is not set.
std::string environment_variable(const char* name);

}  // namespace harrow
