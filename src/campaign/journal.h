#pragma once

#include <deque>
#include <optional>
#include <set>

#include "campaign/attempt.h"
#include "campaign/budget.h"
#include "campaign/coverage_history.h"
#include "campaign/exchange.h"
#include "campaign/publisher.h"
#include "campaign/quota.h"
#include "campaign/rank_resources.h"
#include "campaign/sequel.h"

namespace harrow {

/// What one rank's worker hands over, on its way to the disk and then to the other ranks. Only what is on
/// disk becomes news. Any call may throw the failure of a write.
class Journal {
 public:
  /// The arguments must outlive it. `sequel` may be null.
  Journal(const RankResources& resources, Worker& worker, const Attempt& attempt, const Budget& budget,
          const Plan& plan, const Sequel* sequel);

  /// Takes the worker's output, and says its notices.
  void collect();
  /// Takes all ranks' news of one epoch, and publishes the findings that have got a place; see Quota.
  void grant(std::span<const Entry> entries);
  /// Collective. What the ranks had not yet told each other, for one last grant().
  [[nodiscard]] std::vector<Entry> last_claims() const;
  /// Publishes all that wait for a place, when the ranks can no longer agree.
  void release();

  void flush() { publisher_.flush(); }
  /// Makes news of the findings that have reached the disk.
  void take_published();
  /// Not yet told to the other ranks.
  [[nodiscard]] std::deque<Entry>& news() { return news_; }
  [[nodiscard]] size_t closed_rows() const { return closed_rows_; }
  [[nodiscard]] std::int64_t unpublished() const { return unpublished_; }
  [[nodiscard]] std::int64_t stored_bytes() const { return publisher_.stored_bytes(); }

  /// Notes the coverage, and writes a checkpoint, where those are due.
  void keep_up(const Exchange& exchange);
  void checkpoint(const Exchange& exchange, const char* state);

 private:
  void publish(std::vector<Finding> findings, Hashes hashes = {});
  void note_coverage();
  [[nodiscard]] Report report(const Exchange& exchange, const char* state);

  const RankResources& resources_;
  Cluster& cluster_;
  Worker& worker_;
  const Attempt& attempt_;
  const Budget& budget_;
  const Sequel* sequel_;
  bool is_differential_;
  double interval_, next_checkpoint_;
  Publisher publisher_;
  std::optional<Quota> quota_;  // where ranks could exceed it
  CoverageHistory history_;
  std::deque<Entry> news_;
  std::set<Notice> said_;
  size_t closed_rows_ = 0;
  std::int64_t unpublished_ = 0, checkpoints_ = 0;
};

}  // namespace harrow
