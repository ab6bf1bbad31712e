#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "campaign/ledger.h"
#include "harrow/store.h"

namespace harrow {

/// Keeps ranks that search one row from each storing all of `--per-spec`. A rank claims a place for a
/// violation, and holds it back until all ranks, seeing the claims in one order, have granted or refused
/// that. A row's first violation does not wait, so those that ranks find at the same moment may exceed the
/// quota.
class Quota {
 public:
  /// `places` are for each row and target. `stored` already have theirs.
  Quota(std::int64_t places, std::span<const Entry> stored);

  /// Adds a claim to `news` for each violation in `findings`, and takes out those that must wait. A row that
  /// the `ledger` has to itself needs no claim.
  void claim(std::vector<Finding>& findings, const Ledger& ledger, std::vector<Entry>& news);

  /// Takes all ranks' news of one epoch. Returns this rank's findings that have got a place.
  std::vector<Finding> grant(std::span<const Entry> entries);

  /// All that wait, for when the ranks can no longer agree.
  std::vector<Finding> release();

 private:
  bool take_place(const Entry& entry);

  using Goal = std::pair<std::int64_t, std::int64_t>;  // a row and a target
  std::int64_t places_;
  std::map<Goal, std::int64_t> taken_;
  std::unordered_set<std::uint64_t> placed_;
  std::unordered_map<std::uint64_t, Finding> held_;
};

}  // namespace harrow
