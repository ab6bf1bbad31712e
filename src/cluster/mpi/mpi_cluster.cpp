#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <utility>

#include "cluster/mpi/mailbox.h"
#include "cluster/mpi/mpi_call.h"
#include "cluster/mpi/roll_call.h"
#include "cluster/mpi_module.h"
#include "cluster/watchdog.h"
#include "support/machine.h"

namespace harrow {
namespace {

/// Starting thousands of ranks can take minutes, whatever timeout suits the running job.
constexpr double kLeastStartSeconds = 300;
/// Ranks that answer may be waited for this many timeouts, say while one of them loads or merges.
constexpr double kTimeoutsInAll = 30;

class MpiCluster : public Cluster {
 public:
  MpiCluster(MPI_Comm communicator, int rank, int size, bool owns_mpi, double timeout)
      : communicator_(communicator),
        rank_(rank),
        size_(size),
        owns_mpi_(owns_mpi),
        timeout_(timeout),
        roll_call_(communicator, rank, size),
        hosts_(size),
        mailbox_(communicator) {
    MPI_Query_thread(&thread_support_);
  }

  void learn_hosts() { hosts_ = gather(host_name()); }

  [[nodiscard]] std::string_view name() const override { return "MPI"; }
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  void set_timeout(double seconds) override { timeout_ = seconds; }
  [[nodiscard]] bool is_thread_safe() const override { return thread_support_ >= MPI_THREAD_SERIALIZED; }

  void keep_alive() override {
    const std::scoped_lock lock(mutex_);
    roll_call_.attend();
  }

  void send(int to, Channel channel, std::string message) override {
    const std::scoped_lock lock(mutex_);
    mailbox_.send(to, channel, std::move(message));
  }

  bool has_sent(Channel channel) override {
    const std::scoped_lock lock(mutex_);
    return mailbox_.has_sent(channel);
  }

  std::optional<std::string> receive(int from, Channel channel) override {
    const std::scoped_lock lock(mutex_);
    std::optional<std::string> message = mailbox_.receive(from, channel);
    if (message) roll_call_.close();
    return message;
  }

  void start_max(std::span<std::uint8_t> bytes) override {
    const std::scoped_lock lock(mutex_);
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, bytes.data(), mpi_count(bytes.size()), MPI_UINT8_T, MPI_MAX,
                             communicator_, new_request()),
              "MPI_Iallreduce");
  }

  bool finished() override {
    // MPI only makes progress inside its calls, and a collective takes several rounds.
    constexpr int kRounds = 4;
    const std::scoped_lock lock(mutex_);
    for (int round = 0; round < kRounds && !requests_.empty(); ++round) {
      int done = 0;
      check_mpi(MPI_Testall(mpi_count(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE),
                "MPI_Testall");
      if (done == 0) continue;
      requests_.clear();
      roll_call_.close();
    }
    return requests_.empty();
  }

  void check_ranks(double seconds) override {
    if (seconds < timeout_ / 4) return;
    const std::scoped_lock lock(mutex_);
    roll_call_.attend();
    if (seconds < timeout_ / 2) return;
    std::vector<std::string> names;
    for (const int silent : roll_call_.silent_ranks(timeout_ / 2))
      names.push_back(rank_name(silent, hosts_[silent]));
    if (!names.empty()) {
      throw RankLost(
          fmt::format("no answer for {:.0f} s from {}: dead or frozen. Findings so far are saved; "
                      "carry on with --resume, and raise --rank-timeout if it was only slow",
                      seconds, fmt::join(names, ", ")));
    }
    if (seconds > kTimeoutsInAll * timeout_) {
      throw RankLost(
          fmt::format("{} waited {:.0f} s for ranks that answer but do not arrive; check the file system",
                      rank_name(rank_, hosts_[rank_]), seconds));
    }
  }

  void leave() override {
    std::fflush(nullptr);
    check_mpi(MPI_Ibarrier(communicator_, new_request()), "MPI_Ibarrier");
    wait(*this);
    roll_call_.attend();
    const Watchdog watchdog(timeout_, "harrow: MPI did not shut down; the results are complete");
    MPI_Comm_free(&communicator_);
    if (owns_mpi_) MPI_Finalize();
  }

  [[noreturn]] void abort(int status) override {
    std::fflush(nullptr);
    const Watchdog watchdog(timeout_, "harrow: MPI did not abort the other ranks");
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

 private:
  MPI_Request* new_request() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

  MPI_Comm communicator_;
  int rank_;
  int size_;
  bool owns_mpi_;
  double timeout_;
  RollCall roll_call_;
  std::vector<std::string> hosts_;
  std::vector<MPI_Request> requests_;
  Mailbox mailbox_;
  int thread_support_ = MPI_THREAD_SINGLE;
  std::mutex mutex_;  // for each call of MPI
};

bool is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

std::unique_ptr<Cluster> join(double timeout) {
  const Watchdog watchdog(
      std::max(timeout, kLeastStartSeconds),
      fmt::format("harrow: MPI did not start on {}; some rank is missing or unreachable", host_name()));
  const bool owns_mpi = !is_running();
  int provided = 0;
  if (owns_mpi)
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided), "MPI_Init_thread");
  MPI_Comm communicator = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &communicator), "MPI_Comm_dup");
  MPI_Comm_set_errhandler(communicator, MPI_ERRORS_RETURN);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(communicator, &rank);
  MPI_Comm_size(communicator, &size);
  auto cluster = std::make_unique<MpiCluster>(communicator, rank, size, owns_mpi, timeout);
  cluster->learn_hosts();
  return cluster;
}

}  // namespace

extern "C" const MpiModule harrow_mpi = {is_running, join};

}  // namespace harrow
