#pragma once

#include <span>
#include <vector>

namespace harrow {

/// Which rank searches which rows. Every rank keeps a copy, and changes it in the same way, so they agree
/// without talking. Every open row has a rank, and while any row is open every rank has a row.
class Shards {
 public:
  /// Lines the open rows up by group, and cuts the line into pieces of equal cost. A group, which is a model,
  /// is thus split only where a cut falls. `costs` is by group, and positive.
  Shards(std::vector<int> group_of_row, const std::vector<bool>& open, std::span<const double> costs,
         int ranks);

  [[nodiscard]] const std::vector<int>& rows_of(int rank) const { return rows_[rank]; }

  /// For each row, how many ranks other than `rank` search it.
  [[nodiscard]] std::vector<int> other_searchers(int rank) const;

  /// Drops the rows that are no longer open. A rank left with under half of the heaviest load takes rows from
  /// that rank; if no rank has two, one with none joins the search of a row. Says whether any rank gained a
  /// row.
  bool rebalance(const std::vector<bool>& open, std::span<const double> costs);

 private:
  bool move_rows(std::span<const double> costs);
  bool share_rows();

  std::vector<int> group_of_row_;
  std::vector<std::vector<int>> rows_;  // by rank
};

}  // namespace harrow
