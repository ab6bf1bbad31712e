#pragma once

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "campaign/attempt.h"
#include "campaign/budget.h"
#include "campaign/coverage_history.h"
#include "campaign/ledger.h"
#include "campaign/publisher.h"
#include "campaign/quota.h"
#include "campaign/rank_resources.h"
#include "campaign/sequel.h"

namespace harrow {

/// What a rank's report says of its epochs.
struct EpochAccount {
  std::int64_t epochs = 0, bytes = 0;
  double exchange_seconds = 0, search_seconds = 0;
  std::int64_t covered = 0, cells = 0;
};

/// What one rank's worker hands over, on its way to the disk and then to the other ranks. Only what is on
/// disk becomes news. Any call may throw the failure of a write.
class Journal {
 public:
  /// The arguments must outlive it. `sequel` may be null.
  Journal(const RankResources& resources, Worker& worker, Ledger& ledger, const Attempt& attempt,
          const Budget& budget, const Plan& plan, const Sequel* sequel);

  /// Takes the worker's output, and says its notices.
  void collect();
  /// Takes all ranks' news of one epoch, and publishes the findings that have got a place; see Quota.
  void grant(std::span<const Entry> entries);
  /// Collective. The claims that the ranks had not yet told each other, for one last grant(). `own` may hold
  /// other entries too.
  [[nodiscard]] std::vector<Entry> last_claims(std::vector<Entry> own) const;
  /// All ranks had done so many evaluations when this one had done its `own`.
  void note_evaluations(std::int64_t all, std::int64_t own) { work_offset_ = all - cluster_.size() * own; }
  /// Publishes all that wait for a place, when the ranks can no longer agree.
  void release();

  void flush() { publisher_.flush(); }
  /// Makes news of the findings that have reached the disk.
  void take_published();
  /// The entries since the last call.
  std::vector<Entry> take_news() { return std::exchange(news_, {}); }
  [[nodiscard]] size_t closed_rows() const { return closed_rows_; }
  [[nodiscard]] std::int64_t unpublished() const { return unpublished_; }
  [[nodiscard]] std::int64_t stored_bytes() const { return publisher_.stored_bytes(); }

  /// Notes the coverage, and writes a checkpoint, where those are due.
  void keep_up(const EpochAccount& account);
  void checkpoint(const EpochAccount& account, const char* state);

 private:
  void publish(std::vector<Finding> findings, Hashes hashes = {});
  void note_coverage();
  [[nodiscard]] Report report(const EpochAccount& account, const char* state);

  const RankResources& resources_;
  Cluster& cluster_;
  Worker& worker_;
  Ledger& ledger_;
  const Attempt& attempt_;
  const Budget& budget_;
  const Sequel* sequel_;
  bool is_differential_;
  double interval_, next_checkpoint_;
  Publisher publisher_;
  std::optional<Quota> quota_;  // where ranks could exceed it
  CoverageHistory history_;
  std::vector<Entry> news_;
  std::int64_t work_offset_ = 0;
  std::set<Notice> said_;
  size_t closed_rows_ = 0;
  std::int64_t unpublished_ = 0, checkpoints_ = 0;
};

}  // namespace harrow
