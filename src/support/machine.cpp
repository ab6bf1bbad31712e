#include "support/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <thread>

#include "support/text.h"

namespace harrow {
namespace {

/// Those of the process's cpuset: what the kernel leaves to a thread that asks for all.
int usable_cpus() {
  int count = 0;
  std::thread([&] {
    cpu_set_t set;
    std::memset(&set, UCHAR_MAX, sizeof set);
    if (::sched_setaffinity(0, sizeof set, &set) == 0 && ::sched_getaffinity(0, sizeof set, &set) == 0)
      count = CPU_COUNT(&set);
  }).join();
  return count;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

CpuAllowance cpu_allowance() {
  CpuAllowance allowance{static_cast<int>(std::max(1U, std::thread::hardware_concurrency())), ""};
  cpu_set_t set;
  if (::sched_getaffinity(0, sizeof set, &set) == 0) {
    allowance.count = CPU_COUNT(&set);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &set)) allowance.mask += std::to_string(cpu) + ",";
    }
  }
  const auto slurm = [&](const char* name, int otherwise) {
    return static_cast<int>(
        std::clamp(parse_number(environment_variable(name)).value_or(otherwise), 0.0, 1e6));
  };
  const int usable = std::max(usable_cpus(), allowance.count);
  allowance.on_host = std::clamp(slurm("SLURM_CPUS_ON_NODE", usable), 1, usable);
  if (allowance.count == ::sysconf(_SC_NPROCESSORS_ONLN))
    allowance.per_task = slurm("SLURM_CPUS_PER_TASK", 0);
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    allowance.on_host = std::clamp(static_cast<int>(std::ceil(quota / period)), 1, allowance.on_host);
  }
  allowance.count = std::min(allowance.count, allowance.on_host);
  return allowance;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace harrow
