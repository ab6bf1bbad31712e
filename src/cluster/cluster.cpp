#include "cluster/cluster.h"

#include <fmt/format.h>

#include <chrono>
#include <future>
#include <thread>

#include "support/machine.h"
#include "support/stopwatch.h"

namespace harrow {
namespace {

constexpr char kInputFault = 'I';
constexpr char kMachineFault = 'M';

}  // namespace

void Cluster::wait(Collectives& operations) {
  constexpr double kEagerSeconds = 1e-3;
  const Stopwatch waited;
  while (!operations.finished()) {
    check_ranks(waited.seconds());
    // Sleeping frees the core for ranks that share it.
    if (waited.seconds() > kEagerSeconds) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void Cluster::together(const std::function<void()>& step) {
  if (size() == 1) return step();
  std::future<void> work = std::async(std::launch::async, step);
  while (work.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) keep_alive();
  std::string fault;
  try {
    work.get();
  } catch (const InputError& error) {
    fault = kInputFault + std::string(error.what());
  } catch (const std::exception& error) {
    fault = fmt::format("{}{} ({})", kMachineFault, error.what(), rank_name(rank(), host_name()));
  }
  for (const std::string& other : gather(fault)) {
    if (other.starts_with(kInputFault)) throw InputError(other.substr(1));
    if (other.starts_with(kMachineFault)) throw MachineError(other.substr(1));
  }
}

void Cluster::together_here(const std::function<void()>& step) {
  std::exception_ptr failure;
  try {
    step();
  } catch (const RankLost&) {
    throw;
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  together([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

std::string rank_name(int rank, const std::string& host) {
  return host.empty() ? fmt::format("rank {}", rank) : fmt::format("rank {} on {}", rank, host);
}

}  // namespace harrow
