#pragma once

#include <list>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "search/candidates.h"

namespace harrow {

/// One model's candidates, from the search to the oracle's verdict. The pool's helpers replay them in any
/// order, but verdicts count in the order of the offers, so no result depends on the number of threads.
class ReplayQueue {
 public:
  /// The arguments must outlive it. Findings go to the context's output.
  ReplayQueue(const Oracle& oracle, SearchContext& context) : oracle_(oracle), context_(context) {}

  /// Begins to replay as many as their rows should need, the deepest first. The others wait in case those
  /// fail.
  void offer(std::vector<Candidate> candidates);

  /// Takes in the verdicts that are due (see SearchContext::is_due), and more if the oracle is far behind.
  /// Returns whether there were any.
  bool take_due();
  /// These wait. For the first, the queue must not be empty.
  void take_next();
  void take_all();

  [[nodiscard]] bool empty() const { return replays_.empty(); }
  [[nodiscard]] bool has(const Row& row) const {
    return row.is_open() && backlogs_.contains(row.domain().get());
  }

 private:
  struct Replay {
    Candidate candidate;
    /// Its row's. If that has another by now, the candidate is of an earlier search.
    std::shared_ptr<const Domain> domain;
    /// When it was offered: its row's evaluations, and SearchContext::chunks.
    std::int64_t evaluations, turn;
    /// Nothing until it has begun.
    std::optional<Task<Examination>> task;

    [[nodiscard]] bool is_current() const {
      return candidate.row->is_open() && candidate.row->domain() == domain;
    }
  };
  /// What the queue has of one row.
  struct Backlog {
    std::int64_t replays = 0;
    /// Those that should hold.
    std::int64_t hits = 0;
  };

  void begin(Replay& replay);
  /// Gives up the next replay if it is not wanted, and else sees that it has begun. Returns which.
  bool prepare_next();
  void conclude(Replay& replay);
  void pop();

  const Oracle& oracle_;
  SearchContext& context_;
  /// The ids of the findings that have been seen to be stored. Helpers read them.
  std::unordered_set<std::uint64_t> known_;
  std::mutex known_mutex_;
  std::unordered_map<const Domain*, Backlog> backlogs_;
  int begun_ = 0;
  std::list<Replay> replays_;  // last, as their tasks use the rest
};

}  // namespace harrow
