#include "campaign/budget.h"

#include <algorithm>
#include <cmath>

namespace harrow {
namespace {

/// The time kept for saving is a tenth of the allocation, within these limits.
constexpr double kLeastReserve = 5;
constexpr double kMostReserve = 120;

/// The bytes a second that a merge copies. A rank may hold twice its share, and the file system has its
/// limit.
double copy_rate_of(int ranks) {
  constexpr double kOfOneRank = 4e8;
  constexpr double kOfFileSystem = 1e10;
  return std::clamp(kOfOneRank * ranks / 2, kOfOneRank, kOfFileSystem);
}

}  // namespace

Budget::Budget(const BudgetRule& rule, const Attempt& attempt, const Cluster& cluster, const Stopwatch& clock,
               std::optional<double> allocation)
    : clock_(attempt.earlier_seconds + clock.seconds()),
      time_(rule.seconds),
      ranks_(cluster.size()),
      began_(seconds()),
      counts_work_(rule.counts_work),
      copy_rate_(copy_rate_of(cluster.size())) {
  if (rule.evaluations) {
    const std::int64_t left = std::max<std::int64_t>(*rule.evaluations - attempt.earlier_evaluations, 0);
    all_evaluations_ = left;
    evaluations_ = left / cluster.size() + (cluster.rank() < left % cluster.size() ? 1 : 0);
  }
  if (rule.until_settled) seconds_to_settle_ = time_;
  if (allocation)
    yield_at_ = seconds() + *allocation - std::clamp(*allocation / 10, kLeastReserve, kMostReserve);
}

double Budget::seconds_left() const {
  return time_ ? std::max(seconds_to_settle_.value_or(0), *time_ - seconds()) : -1;
}

void Budget::keep_time_to_merge(std::int64_t rows, std::int64_t findings, std::int64_t bytes) {
  constexpr double kSecondsPerLine = 1e-5;  // of a table, which rank 0 writes alone
  constexpr double kGrace = 1;
  const double needed =
      kSecondsPerLine * static_cast<double>(rows + findings) + static_cast<double>(bytes) / copy_rate_;
  const double whole = std::min(time_.value_or(kInfinity), yield_at_.value_or(kInfinity)) - began_;
  merging_ = std::max(std::min(needed - kGrace, whole / 2), 0.0);
}

void Budget::divide_evaluations(std::int64_t own, std::int64_t all) {
  if (!all_evaluations_) return;
  const auto left = static_cast<double>(std::max<std::int64_t>(*all_evaluations_ - all, 0));
  const double even = 1 + static_cast<double>(all) / 4;  // so that a rank which has been idle gets some
  const double share = (static_cast<double>(own) + even / ranks_) / (static_cast<double>(all) + even);
  evaluations_ = own + static_cast<std::int64_t>(std::ceil(left * share));
}

bool Budget::spent(std::int64_t evaluations) const {
  if (seconds_to_settle_ > 0) return false;
  return (evaluations_ && evaluations >= *evaluations_) || (time_ && seconds() + merging_ >= *time_);
}

}  // namespace harrow
