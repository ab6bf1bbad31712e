#include <algorithm>

#include "search/descent.h"
#include "search/strategies/strategy.h"

namespace harrow {
namespace {

/// Has another strategy search each row at one trial radius after the other.
class ShrinkingStrategy : public Strategy {
 public:
  ShrinkingStrategy(std::unique_ptr<Strategy> inner, std::int64_t evaluations)
      : inner_(std::move(inner)), evaluations_(evaluations) {}

  bool add_row(Row& /*row*/) override { return false; }

  [[nodiscard]] std::string exhaustion(Row& row) const override {
    if (row.search().descent->is_least()) return "nothing nearer is left to try";
    return row.evaluations_since_opened() >= evaluations_ ? "it has had its evaluations" : "";
  }

  Chunk refill(const Refill& refill) override {
    std::vector<Row*> open;
    for (Row* row : refill.open) {
      move_on(*row);
      if (exhaustion(*row).empty()) open.push_back(row);
    }
    Refill own = refill;
    own.open = open;
    return inner_->refill(own);
  }

  WantedPoints review(const LaneReport& report) override { return inner_->review(report); }

  std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) override {
    inner_->keep(report, points);
    return std::nullopt;
  }

 private:
  struct Trial {
    double radius = -1;
    /// The row's evaluations when it began.
    std::int64_t begun_at = 0;
  };

  /// Ends a trial that has failed. A new one begins afresh, from the best point so far.
  void move_on(Row& row) const {
    constexpr std::int64_t kTrialsPerBudget = 12;
    Descent& descent = *row.search().descent;
    const Trial trial = row.strategy_state<Trial>();
    if (trial.radius == descent.trial_radius()) {
      if (!inner_->exhaustion(row).empty()) {
        descent.rule_out_trial();
      } else if (kTrialsPerBudget * (row.evaluations_since_opened() - trial.begun_at) > evaluations_) {
        descent.give_up_trial();
      }
    }
    if (trial.radius == descent.trial_radius()) return;
    row.forget_strategy_states();
    row.strategy_state<Trial>() = {descent.trial_radius(), row.evaluations_since_opened()};
    row.search().corpus.remove_if([](const Seed& /*seed*/) { return true; });
    row.search().inbox = {{.position = descent.trial_start(), .disjunct = RowSearch::kNoDisjunct}};
  }

  std::unique_ptr<Strategy> inner_;
  std::int64_t evaluations_;
};

}  // namespace

std::unique_ptr<Strategy> make_shrinking_strategy(std::unique_ptr<Strategy> inner, std::int64_t evaluations) {
  return std::make_unique<ShrinkingStrategy>(std::move(inner), evaluations);
}

}  // namespace harrow
