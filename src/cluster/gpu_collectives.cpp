#include "cluster/gpu_collectives.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <optional>
#include <thread>
#include <utility>

#include "cluster/watchdog.h"
#include "support/stopwatch.h"
#include "support/torch_module.h"

namespace harrow {
namespace {

constexpr std::chrono::milliseconds kPollingNap{2};
/// The wait counts against a run's time, and MPI serves nearly as well.
constexpr double kUsualStartSeconds = 30;

/// An operation of NCCL's is a kernel that spins until all ranks have launched theirs. Meanwhile, whatever
/// waits for the whole device blocks: freeing memory, a capture, the first launch of any kernel. A rank that
/// is blocked answers no roll call. So this launches an operation only after all ranks have started it, and
/// abandons one that does not end.
class GuardedLink : public Collectives {
 public:
  GuardedLink(Cluster& cluster, std::unique_ptr<Collectives> link, double timeout)
      : cluster_(cluster), link_(std::move(link)), timeout_(timeout) {}

  [[nodiscard]] std::string_view name() const override { return link_->name(); }

  std::span<std::uint8_t> place_on_device(std::span<std::uint8_t> bytes) override {
    return link_->place_on_device(bytes);
  }

  void start_max(std::span<std::uint8_t> bytes) override {
    hold([this, bytes] { link_->start_max(bytes); });
  }

  bool finished() override {
    if (!held_.empty() && !cluster_.finished()) return false;
    try {
      if (!held_.empty()) launch();
      if (!link_->finished()) return false;
    } catch (const RankLost&) {
      abandon();
      if (overdue_) name_the_lost();
      throw;
    }
    guard_.reset();
    return true;
  }

  void abandon() override { link_->abandon(); }

 private:
  struct Held {
    std::function<void()> launch;
    std::array<std::uint8_t, 1> token{};
  };

  /// The token's reduction ends only when every rank has come this far.
  void hold(std::function<void()> launch) { cluster_.start_max(held_.emplace_back(std::move(launch)).token); }

  void launch() {
    guard_.emplace(timeout_, [this] {
      overdue_ = true;
      abandon();
    });
    for (const Held& operation : std::exchange(held_, {})) operation.launch();
  }

  [[noreturn]] void name_the_lost() {
    for (const Stopwatch clock; clock.seconds() < timeout_; std::this_thread::sleep_for(kPollingNap))
      cluster_.check_ranks(timeout_ + clock.seconds());
    throw RankLost(fmt::format(
        "an exchange through NCCL did not end in {:.0f} s. Findings so far are saved; carry on with --resume "
        "--collectives mpi, or raise --rank-timeout if a rank was only slow",
        timeout_));
  }

  Cluster& cluster_;
  std::unique_ptr<Collectives> link_;
  double timeout_;
  std::deque<Held> held_;
  std::atomic<bool> overdue_ = false;
  std::optional<Watchdog> guard_;  // it goes first
};

/// Collective. Calls `attempt` until it has said yes on all ranks, or thrown on one. Returns the lowest such
/// rank's error, or nothing.
std::string first_fault_of(Cluster& cluster, const std::function<bool()>& attempt) {
  enum State : std::uint8_t { kDone, kUnderWay, kFailed };
  std::string fault;
  for (State own = kUnderWay;; std::this_thread::sleep_for(kPollingNap)) {
    try {
      if (own == kUnderWay && attempt()) own = kDone;
    } catch (const MachineError& error) {
      fault = error.what();
      own = kFailed;
    }
    std::array<std::uint8_t, 1> worst = {own};
    cluster.start_max(worst);
    cluster.wait(cluster);
    if (worst[0] == kDone) return "";
    if (worst[0] == kFailed) break;
  }
  return cluster.first_of(fault);
}

/// Collective. Why `link` cannot be used; empty if it can. NCCL may start and yet carry nothing, as where a
/// PCI switch drops the traffic between GPUs.
std::string obstacle_to(Collectives& link, Cluster& cluster, double timeout) {
  std::atomic<bool> overdue = false;
  const Watchdog watchdog(timeout, [&] {
    overdue = true;
    link.abandon();
  });
  const auto has_finished = [&] {
    if (overdue) throw MachineError(fmt::format("NCCL did not answer within {:.0f} s", timeout));
    return link.finished();
  };
  if (std::string fault = first_fault_of(cluster, has_finished); !fault.empty()) return fault;
  std::vector<std::uint8_t> arrived(cluster.size(), 0);
  arrived[cluster.rank()] = 1;
  bool started = false;
  return first_fault_of(cluster, [&] {
    if (!std::exchange(started, true)) link.start_max(arrived);
    if (!has_finished()) return false;
    if (std::ranges::count(arrived, 1) != cluster.size()) throw MachineError("NCCL gave a wrong result");
    return true;
  });
}

}  // namespace

GpuLink join_gpus(Cluster& cluster, double timeout) {
  return join_gpus(cluster, timeout, torch_module::entries<NcclEntries>("NCCL"));
}

GpuLink join_gpus(Cluster& cluster, double timeout, const NcclEntries& nccl) {
  std::string id;
  std::string fault = first_fault_of(cluster, [&] {
    if (nccl.join == nullptr) throw MachineError("the LibTorch module was built without NCCL");
    if (cluster.is_root()) id = nccl.make_id();
    return true;
  });
  if (!fault.empty()) return {nullptr, fault};
  id = cluster.broadcast(id);
  std::unique_ptr<Collectives> link;
  fault = first_fault_of(cluster, [&] {
    link = nccl.join(id, cluster.rank(), cluster.size());
    return true;
  });
  if (fault.empty())
    fault = obstacle_to(*link, cluster, std::clamp(kUsualStartSeconds, timeout / 4, timeout));
  // The deadline may have passed on one rank just as the trial ended.
  if (fault.empty()) fault = first_fault_of(cluster, [&] { return link->finished(); });
  if (fault.empty()) return {std::make_unique<GuardedLink>(cluster, std::move(link), timeout), ""};
  if (link) link->abandon();
  return {nullptr, fault};
}

}  // namespace harrow
