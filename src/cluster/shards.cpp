#include "cluster/shards.h"

#include <algorithm>

namespace harrow {

Shards::Shards(std::vector<int> group_of_row, const std::vector<bool>& open, std::span<const double> costs,
               int ranks)
    : group_of_row_(std::move(group_of_row)), rows_(ranks) {
  std::vector<int> line;
  double total = 0;
  for (int row = 0; row < std::ssize(group_of_row_); ++row) {
    if (!open[row]) continue;
    line.push_back(row);
    total += costs[group_of_row_[row]];
  }
  std::ranges::stable_sort(line, {}, [&](int row) { return group_of_row_[row]; });
  double before = 0;
  for (const int row : line) {
    const double cost = costs[group_of_row_[row]];
    rows_[std::min(static_cast<int>((before + cost / 2) / total * ranks), ranks - 1)].push_back(row);
    before += cost;
  }
  rebalance(open, costs);
}

std::vector<int> Shards::other_searchers(int rank) const {
  std::vector<int> searchers(group_of_row_.size(), 0);
  for (int other = 0; other < std::ssize(rows_); ++other) {
    for (const int row : rows_[other]) searchers[row] += other == rank ? 0 : 1;
  }
  return searchers;
}

bool Shards::rebalance(const std::vector<bool>& open, std::span<const double> costs) {
  for (std::vector<int>& rows : rows_) std::erase_if(rows, [&](int row) { return !open[row]; });
  const bool moved = move_rows(costs);
  return share_rows() || moved;
}

bool Shards::move_rows(std::span<const double> costs) {
  const auto cost_of = [&](int row) { return costs[group_of_row_[row]]; };
  std::vector<double> loads(rows_.size(), 0);
  for (size_t rank = 0; rank < rows_.size(); ++rank) {
    for (const int row : rows_[rank]) loads[rank] += cost_of(row);
  }
  bool moved = false;
  for (size_t round = 0; round < rows_.size(); ++round) {
    const auto taker = static_cast<size_t>(std::ranges::min_element(loads) - loads.begin());
    size_t giver = taker;
    for (size_t rank = 0; rank < rows_.size(); ++rank) {
      if (rows_[rank].size() > 1 && loads[rank] > loads[giver]) giver = rank;
    }
    if (2 * loads[taker] >= loads[giver]) break;
    // Rows leave from the end, where a group's rows lie together, for as long as that narrows the gap.
    std::vector<int>& from = rows_[giver];
    auto first = from.end();
    while (first - from.begin() > 1 && (cost_of(first[-1]) < loads[giver] - loads[taker] ||
                                        (rows_[taker].empty() && first == from.end()))) {
      --first;
      loads[giver] -= cost_of(*first);
      loads[taker] += cost_of(*first);
    }
    if (first == from.end()) break;
    rows_[taker].insert(rows_[taker].end(), first, from.end());
    from.erase(first, from.end());
    moved = true;
  }
  return moved;
}

bool Shards::share_rows() {
  if (std::ranges::none_of(rows_, &std::vector<int>::empty)) return false;
  std::vector<int> searchers = other_searchers(-1);
  std::vector<int> searched;
  for (int row = 0; row < std::ssize(searchers); ++row) {
    if (searchers[row] > 0) searched.push_back(row);
  }
  if (searched.empty()) return false;
  for (std::vector<int>& rows : rows_) {
    if (!rows.empty()) continue;
    rows.push_back(*std::ranges::min_element(searched, {}, [&](int row) { return searchers[row]; }));
    ++searchers[rows.back()];
  }
  return true;
}

}  // namespace harrow
