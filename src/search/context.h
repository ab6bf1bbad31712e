#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coverage/profile.h"
#include "plan/plan.h"
#include "records/worker.h"
#include "search/lessons.h"
#include "stepper/stepper.h"
#include "support/random.h"
#include "support/task.h"

namespace harrow {

namespace kernel {
class Launcher;
}

/// What each mutator's episodes have brought.
class YieldTable {
 public:
  /// `mutator` is a literal. It is found by its address, as that happens for every episode.
  Yield& of(const char* mutator) {
    for (const auto& [address, yield] : known_) {
      if (address == mutator) return *yield;
    }
    return *known_.emplace_back(mutator, &by_name_[mutator]).second;
  }
  [[nodiscard]] std::vector<Yield> list() const { return listed(by_name_); }

 private:
  std::map<std::string_view, Yield> by_name_;
  std::vector<std::pair<const char*, Yield*>> known_;
};

/// What all of a rank's rows and models share.
struct SearchContext {
  const Plan& plan;
  ThreadPool& pool;
  Random random;
  Profiles profiles;
  StepperMaker make_stepper = harrow::make_stepper;
  /// See PaceRequest. It falls when the device turns out to have less.
  double device_bytes = 0;
  int models = 1;
  int ranks = 1;
  /// The sum of the parts of rows that the rank has been given, and the run's rows over its ranks.
  double rows = 0, rows_per_rank = 1;
  /// How near the rows of the other ranks have come.
  Standings elsewhere;
  /// Of the rank's rows, those that are open while the others wait for memory.
  double open_share = 1;

  WorkerOutput output;
  std::int64_t evaluations = 0;
  DeviceCounts device_counts;
  /// By whether it is a GPU's. Null where the chunk kernel cannot run.
  std::map<bool, std::shared_ptr<kernel::Launcher>> kernel_launchers;
  YieldTable yields;
  /// It may be null.
  EarlierFindings earlier_findings;
  /// The chunks that have been started, of all models.
  std::int64_t chunks = 0;
  /// Where samples have sizes of their own, each size has an engine. What one of those shows stands for all.
  struct {
    /// See Pace::coarse_error.
    std::optional<float> coarse_error;
    PointTrial trial;
  } of_all_sizes;
  /// How many open rows each spec file has.
  std::map<std::string, int> rows_of_spec;

  /// Whether a search that has other things to do takes in `task` now. It does so as soon as that costs no
  /// wait. But a run that must repeat does so when `chunks` has reached `turn`, and then waits if need be.
  template <typename Result>
  [[nodiscard]] bool is_due(const Task<Result>& task, std::int64_t turn) const {
    return plan.budget.counts_work ? chunks >= turn : !task.is_pending();
  }

  /// The threads that batches are sized for. Under a budget in evaluations that is a fixed number, so that
  /// the findings do not depend on the machine.
  [[nodiscard]] int planned_threads() const { return plan.budget.counts_work ? 8 : pool.size(); }
};

}  // namespace harrow
