#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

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

/// How far each row has come. All ranks enter the same entries, so their ledgers agree.
class Ledger {
 public:
  /// A row retires after `quota` distinct findings, unless `keep_going`.
  Ledger(size_t rows, std::int64_t quota, bool keep_going)
      : quota_(quota), keep_going_(keep_going), findings_(rows, 0), open_(rows, true), open_count_(rows) {}

  /// An entry that is already there changes nothing.
  void enter(const Entry& entry);

  [[nodiscard]] const std::vector<bool>& open() const { return open_; }
  [[nodiscard]] size_t open_count() const { return open_count_; }
  /// Rows with a finding.
  [[nodiscard]] size_t broken_count() const { return broken_count_; }
  [[nodiscard]] size_t finding_count() const { return ids_.size(); }

 private:
  std::int64_t quota_;
  bool keep_going_;
  std::unordered_set<std::uint64_t> ids_;
  std::vector<std::int64_t> findings_;
  std::vector<bool> open_;
  size_t open_count_;
  size_t broken_count_ = 0;
};

}  // namespace harrow
