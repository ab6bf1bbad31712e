#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <utility>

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
        hosts_(size) {}

  void learn_hosts() { hosts_ = gather(host_name()); }

  [[nodiscard]] std::string_view name() const override { return "MPI"; }
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  void set_timeout(double seconds) override { timeout_ = seconds; }
  void keep_alive() override { roll_call_.attend(); }

  void start_max(std::span<std::uint8_t> bytes) override {
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, bytes.data(), count_of(bytes.size()), MPI_UINT8_T, MPI_MAX,
                             communicator_, new_request()),
              "MPI_Iallreduce");
  }

  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    const int count = count_of(mine.size());
    check_mpi(MPI_Iallgather(mine.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, communicator_,
                             new_request()),
              "MPI_Iallgather");
  }

  bool finished() override {
    // MPI only makes progress inside its calls, and a collective takes several rounds.
    constexpr int kRounds = 4;
    for (int round = 0; round < kRounds && !requests_.empty(); ++round) {
      int done = 0;
      check_mpi(MPI_Testall(count_of(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE),
                "MPI_Testall");
      if (done == 0) continue;
      requests_.clear();
      roll_call_.close();
    }
    return requests_.empty();
  }

  void check_ranks(double seconds) override {
    if (seconds < timeout_ / 4) return;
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

  std::vector<std::string> share(const std::string& text, bool root_only) override {
    // The buffers are members because a wait that fails leaves its operation running.
    own_text_ = root_only && rank_ != 0 ? "" : text;
    own_length_ = count_of(own_text_.size());
    lengths_.assign(size_, 0);
    start_gather(std::as_bytes(std::span(&own_length_, 1)), std::as_writable_bytes(std::span(lengths_)));
    wait(*this);
    starts_.assign(size_, 0);
    std::exclusive_scan(lengths_.begin(), lengths_.end(), starts_.begin(), 0);
    all_text_.assign(static_cast<size_t>(starts_.back()) + lengths_.back(), '\0');
    if (!all_text_.empty()) {
      check_mpi(MPI_Iallgatherv(own_text_.data(), own_length_, MPI_CHAR, all_text_.data(), lengths_.data(),
                                starts_.data(), MPI_CHAR, communicator_, new_request()),
                "MPI_Iallgatherv");
      wait(*this);
    }
    std::vector<std::string> texts(size_);
    for (int other = 0; other < size_; ++other)
      texts[other] = all_text_.substr(starts_[other], lengths_[other]);
    return texts;
  }

  std::vector<std::string> collect(const std::string& text) override {
    own_text_ = text;
    own_length_ = count_of(text.size());
    lengths_.assign(rank_ == 0 ? size_ : 0, 0);
    check_mpi(
        MPI_Igather(&own_length_, 1, MPI_INT, lengths_.data(), 1, MPI_INT, 0, communicator_, new_request()),
        "MPI_Igather");
    wait(*this);
    all_text_.assign(line_up(), '\0');
    check_mpi(MPI_Igatherv(own_text_.data(), own_length_, MPI_CHAR, all_text_.data(), lengths_.data(),
                           starts_.data(), MPI_CHAR, 0, communicator_, new_request()),
              "MPI_Igatherv");
    wait(*this);
    std::vector<std::string> texts(lengths_.size());
    for (size_t other = 0; other < texts.size(); ++other)
      texts[other] = all_text_.substr(starts_[other], lengths_[other]);
    all_text_ = {};
    return texts;
  }

  std::string scatter(const std::vector<std::string>& texts) override {
    lengths_.clear();
    for (const std::string& text : texts) lengths_.push_back(count_of(text.size()));
    all_text_.clear();
    all_text_.reserve(line_up());
    for (const std::string& text : texts) all_text_ += text;
    check_mpi(
        MPI_Iscatter(lengths_.data(), 1, MPI_INT, &own_length_, 1, MPI_INT, 0, communicator_, new_request()),
        "MPI_Iscatter");
    wait(*this);
    own_text_.assign(own_length_, '\0');
    check_mpi(MPI_Iscatterv(all_text_.data(), lengths_.data(), starts_.data(), MPI_CHAR, own_text_.data(),
                            own_length_, MPI_CHAR, 0, communicator_, new_request()),
              "MPI_Iscatterv");
    wait(*this);
    return own_text_;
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
  static int count_of(size_t size) {
    if (!std::in_range<int>(size))
      throw MachineError("a message between ranks is larger than MPI's limit of 2 GiB");
    return static_cast<int>(size);
  }

  /// Gives texts of `lengths_` their `starts_` in one buffer, and returns its size.
  size_t line_up() {
    size_t size = 0;
    starts_.clear();
    for (const int length : lengths_) starts_.push_back(count_of(std::exchange(size, size + length)));
    return size;
  }

  MPI_Request* new_request() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

  MPI_Comm communicator_;
  int rank_;
  int size_;
  bool owns_mpi_;
  double timeout_;
  RollCall roll_call_;
  std::vector<std::string> hosts_;
  std::vector<MPI_Request> requests_;
  std::string own_text_, all_text_;
  int own_length_ = 0;
  std::vector<int> lengths_, starts_;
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
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "MPI_Init_thread");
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
