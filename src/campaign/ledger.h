#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "plan/plan.h"
#include "schedule/shards.h"

namespace harrow {

/// News of one row: a finding has been made or published, or the row cannot be searched.
struct Entry {
  static constexpr std::uint64_t kClosed = 0;

  std::int64_t row = 0;
  /// The finding's id, or kClosed.
  std::uint64_t id = kClosed;
  /// See Finding::target.
  std::int64_t target = -1;
  /// See Finding::epsilon.
  double epsilon = 0;
  /// See Quota. A ledger takes only what is published.
  enum class Stage : std::uint8_t { kPublished, kClaimed, kClaimedFirst } stage = Stage::kPublished;
  /// See Finding::work.
  std::int64_t work = 0;
};

/// What has been found in an attempt. Each finding is counted by its row's home, so the ranks' scores add up.
struct Score {
  Score& operator+=(const Score& other);
  /// Rows with a finding.
  [[nodiscard]] std::int64_t broken() const { return broken_at.empty() ? 0 : broken_at.back(); }

  std::int64_t findings = 0;
  /// By radius, rising; a run without any has one.
  std::vector<std::int64_t> broken_at;
  /// The greatest Entry::work among them.
  std::int64_t latest_work = 0;
};

/// One rank's rows, and how far each has come. News of a row that is *shared* goes to all ranks. That of any
/// other stays here, and goes along if the row does.
class Ledger {
 public:
  /// `plan` must outlive it. All ranks know the `earlier` entries, of other attempts.
  Ledger(const Plan& plan, std::span<const Entry> earlier);

  /// Adds to the rank's stake in a row, unless that has ended.
  void add(const Holding& holding);
  [[nodiscard]] Holding holding_of(int row) const;
  /// Takes away a `share` of it, and returns that.
  Holding split_off(int row, double share);
  /// The rank has spent its part of the row's own budget, at the present radius.
  void note_spent(int row);

  enum class Effect : std::uint8_t {
    kNone,
    kEnds,
    /// Another rank has made the radius fall, so a part that was spent has a budget again.
    kRevives,
  };
  /// An entry that is already there changes nothing.
  Effect enter(const Entry& entry, bool is_known_to_all);
  /// The row's entries that are not.
  [[nodiscard]] std::vector<Entry> own_entries(int row) const;

  [[nodiscard]] bool is_open(int row) const;
  [[nodiscard]] bool is_shared(int row) const;
  /// By row, the parts of those that are open.
  [[nodiscard]] const std::map<int, double>& parts() const { return parts_; }
  /// Their sum.
  [[nodiscard]] double open() const;

  [[nodiscard]] const Score& score() const { return score_; }
  [[nodiscard]] const Score& earlier_score() const { return earlier_score_; }

 private:
  struct Page {
    bool is_home = false, is_shared = false, has_ended = false;
    double spent_part = 0;
    std::int64_t findings = 0;
    /// The number of the least radius at which it is broken.
    size_t radius = SIZE_MAX;
    std::vector<Entry> own_entries;
  };

  /// `score` may be null.
  Effect note(const Entry& entry, Score* score);
  void drop(int row);

  const Plan& plan_;
  std::unordered_map<int, Page> pages_;
  std::unordered_set<std::uint64_t> ids_;
  std::map<int, double> parts_;
  double open_ = 0;
  Score score_, earlier_score_;
};

}  // namespace harrow
