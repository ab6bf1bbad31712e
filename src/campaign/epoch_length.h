#pragma once

#include <cstdint>

namespace harrow {

/// How fast one rank works, or the sums over several. Work is counted as Engine::work() counts it.
struct Pulse {
  Pulse& operator+=(const Pulse& other);

  /// The ranks that have searched.
  std::int64_t ranks = 0;
  /// In all, and of the last chunk.
  double work = 0, chunk = 0;
  /// The work of a second, of late. It is 1 where no decision may depend on a clock.
  double speed = 0;
};

/// When a rank's epoch is over: by the clock, or by its work where the budget counts that. News takes two
/// epochs, so with several ranks they begin short, and grow with the run.
class EpochLength {
 public:
  EpochLength(int ranks, bool counts_work) : ranks_(ranks), counts_work_(counts_work) {}

  /// `all` is the last epoch's, and `seconds` count from the first.
  void begin(const Pulse& all, double seconds);
  /// Takes one call of Worker::advance().
  void note(double work, double seconds);
  [[nodiscard]] bool is_over(double seconds) const { return counts_work_ ? credit_ <= 0 : seconds >= end_; }

  [[nodiscard]] Pulse pulse() const;
  /// The time of the calls that started a chunk.
  [[nodiscard]] double search_seconds() const { return search_seconds_; }

 private:
  int ranks_;
  bool counts_work_;
  double end_ = 0;
  /// What a long chunk overdraws counts against the next epochs, so all ranks do equal work.
  double credit_ = 0;
  double work_ = 0, chunk_ = 0, search_seconds_ = 0;
  double recent_work_ = 0, recent_seconds_ = 0;
};

}  // namespace harrow
