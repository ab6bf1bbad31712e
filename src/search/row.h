#pragma once

#include <any>
#include <cstdint>
#include <forward_list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "search/account.h"
#include "search/admission.h"
#include "search/context.h"
#include "search/objective.h"
#include "search/priority.h"
#include "search/row_search.h"

namespace harrow {

/// One row on one rank. Its objective, account and priority last as long as the run. Its search lasts while
/// it is *open*, and begins once it has been bound to its model.
class Row {
 public:
  /// `index` counts from 0. `context` must outlive it.
  Row(int index, SearchContext& context)
      : objective(context.plan), account(index + 1, context.evaluations), context_(context) {}

  [[nodiscard]] int index() const { return static_cast<int>(account.tally.row) - 1; }
  [[nodiscard]] bool is_open() const { return search_ != nullptr; }
  /// This rank has nothing more to do for it.
  [[nodiscard]] bool is_done() const { return is_done_; }
  /// Whether this rank has a part of it.
  [[nodiscard]] bool is_held() const { return is_held_; }
  /// A new part brings a new part of its budget.
  void hold(const Holding& holding);
  [[nodiscard]] bool wants_lanes() const { return is_open() && !search_->is_resting; }

  /// `query` is at the objective's radius.
  void open(std::shared_ptr<const Query> query);
  /// Meets the model that `engine` runs, or closes the row if there is nothing to search on it.
  void bind(Admission admission, std::string_view engine, const std::string& remark = "");
  /// The model's answer for its sample.
  void note_answer(std::optional<std::int64_t> mistake);
  /// Of any rank or attempt. That may close the row. Where it makes the radius fall, the row is suspended,
  /// and its search begins anew.
  void note_finding(std::uint64_t id, std::int64_t target, double epsilon = 0);
  /// Whether that has suspended it since the last call.
  bool take_narrowing() { return std::exchange(was_narrowed_, false); }

  enum class Reason : std::uint8_t {
    /// It moves to another rank, or makes room for a row that waits. The only one after which it may open
    /// again.
    kSuspended,
    /// It has enough findings, which the ledger counts too; or the ledger has ended it.
    kEnded,
    /// Every target or radius is reached.
    kFinished,
    /// This rank's part of the row's own budget is used up.
    kSpent,
    /// Nothing is left to try.
    kExhausted,
    kMisclassified,
    kEmpty,
    kError,
  };
  /// The one way to end a row's search. It tells the other ranks and the user, as far as `reason` calls for
  /// that.
  void close(Reason reason, const std::string& message = "");

  // These need an open row.
  [[nodiscard]] RowSearch& search() const { return search_ ? *search_ : closed(); }
  [[nodiscard]] const Query& query() const { return *search().query; }
  [[nodiscard]] const std::shared_ptr<const Domain>& domain() const { return search().domain; }
  [[nodiscard]] std::int64_t missing_findings() const { return objective.missing(query().targets()); }
  [[nodiscard]] std::int64_t evaluations_since_opened() const {
    return account.tally.evaluations - search().opened_at;
  }

  /// Its evaluations, divided by its weight.
  [[nodiscard]] double served() const {
    return account.whole_evaluations() / std::min(priority.weight(), 1.0F);
  }
  /// How many of its disjuncts' own boxes the first pass has yet to reach.
  [[nodiscard]] std::int64_t unvisited_boxes() const;
  /// How far its ranking has gone round.
  [[nodiscard]] size_t turn() const { return search_ ? search_->ranking.turn() : priority.effort.turn; }

  /// A strategy's own `State` for this row. It lasts until the row is done or narrowed, and so outlives the
  /// strategy.
  template <typename State>
  [[nodiscard]] State& strategy_state() {
    for (std::any& one : strategy_states_) {
      if (State* state = std::any_cast<State>(&one)) return *state;
    }
    return strategy_states_.emplace_front().emplace<State>();
  }

  void forget_strategy_states() { strategy_states_.clear(); }

  Objective objective;
  Account account;
  Priority priority;
  /// Its own finding at a larger radius, to start from.
  std::vector<Finding> precedents;

 private:
  [[noreturn]] static RowSearch& closed();
  void retire_reached_targets();

  SearchContext& context_;
  bool is_done_ = false, is_spent_ = false, is_held_ = false;
  bool was_narrowed_ = false;
  std::forward_list<std::any> strategy_states_;
  std::unique_ptr<RowSearch> search_;
};

/// A seed, and the row that it was found for.
struct RowSeed {
  int row = 0;
  Seed seed;
};

}  // namespace harrow
