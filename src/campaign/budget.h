#pragma once

#include <cstdint>
#include <optional>

#include "campaign/attempt.h"
#include "plan/plan.h"
#include "support/stopwatch.h"

namespace harrow {

/// How long one rank may search, given what earlier attempts have used.
class Budget {
 public:
  /// `clock` has run since this attempt began. `allocation` is the time that the batch system still grants.
  Budget(const BudgetRule& rule, const Attempt& attempt, const Cluster& cluster, const Stopwatch& clock,
         std::optional<double> allocation);

  /// Since the run began.
  [[nodiscard]] double seconds() const { return clock_.seconds(); }
  /// Negative if time is not limited.
  [[nodiscard]] double seconds_left() const;

  /// Whether the budget is in evaluations, so that no decision may depend on a clock.
  [[nodiscard]] bool counts_work() const { return counts_work_; }

  /// Ends the search early enough to merge a store of so many rows, findings and bytes in time.
  void keep_time_to_merge(std::int64_t rows, std::int64_t findings, std::int64_t bytes);
  [[nodiscard]] double seconds_to_merge() const { return merging_; }

  /// See BudgetRule::until_settled. The time that settling should still take; 0 once the run has settled.
  [[nodiscard]] bool waits_to_settle() const { return seconds_to_settle_.has_value(); }
  void set_seconds_to_settle(double seconds) { seconds_to_settle_ = seconds; }
  /// Whether only that keeps the run going.
  [[nodiscard]] bool is_in_overtime() const { return seconds_to_settle_ > 0 && seconds() >= time_; }

  /// Divides the evaluations that are left anew, after this rank has done its `own` and the ranks `all`. One
  /// that has been quick gets more, so that all end together.
  void divide_evaluations(std::int64_t own, std::int64_t all);
  /// `evaluations` are this rank's in this attempt.
  [[nodiscard]] bool spent(std::int64_t evaluations) const;

  /// Whether the allocation is about to end, with just enough time left to save.
  [[nodiscard]] bool must_yield() const { return yield_at_ && seconds() + merging_ >= *yield_at_; }

 private:
  Stopwatch clock_;
  std::optional<double> time_;
  /// In this attempt: for all ranks, and for this one.
  std::optional<std::int64_t> all_evaluations_, evaluations_;
  int ranks_;
  std::optional<double> yield_at_;
  std::optional<double> seconds_to_settle_;
  double began_;
  bool counts_work_;
  double copy_rate_;
  double merging_ = 0;
};

}  // namespace harrow
