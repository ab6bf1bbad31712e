#include "campaign/epoch_length.h"

#include <algorithm>

#include "records/worker.h"

namespace harrow {

Pulse& Pulse::operator+=(const Pulse& other) {
  ranks += other.ranks;
  work += other.work;
  chunk += other.chunk;
  speed += other.speed;
  return *this;
}

void EpochLength::begin(const Pulse& all, double seconds) {
  constexpr double kShareOfTheRun = 1.0 / 32;
  constexpr double kShortestSeconds = 0.005;
  constexpr double kLongestSeconds = 0.1;
  constexpr double kLongestWork = 1e10;  // about as long on one core
  constexpr double kMemory = 0.97;
  if (ranks_ == 1) {
    end_ = seconds + kLongestSeconds;
    credit_ = kLongestWork;
    return;
  }
  end_ = seconds + std::clamp(kShareOfTheRun * seconds, kShortestSeconds, kLongestSeconds);
  const double work = std::min(kShareOfTheRun * all.work / ranks_, kLongestWork);
  const double chunk = all.chunk / static_cast<double>(std::max<std::int64_t>(all.ranks, 1));
  credit_ = std::min(credit_, 0.0) + std::max({work, chunk, 1.0});
  recent_work_ *= kMemory;
  recent_seconds_ *= kMemory;
}

void EpochLength::note(double work, double seconds) {
  if (work <= Worker::kSomeWork) return;
  credit_ -= work;
  work_ += work;
  chunk_ = work;
  search_seconds_ += seconds;
  recent_work_ += work;
  recent_seconds_ += seconds;
}

Pulse EpochLength::pulse() const {
  if (work_ == 0) return {};
  return {1, work_, chunk_, counts_work_ ? 1 : recent_work_ / std::max(recent_seconds_, 1e-300)};
}

}  // namespace harrow
