#include "support/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <thread>

namespace harrow {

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
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    allowance.count = std::clamp(static_cast<int>(std::ceil(quota / period)), 1, allowance.count);
  }
  return allowance;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace harrow
