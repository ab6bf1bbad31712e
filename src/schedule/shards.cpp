#include "schedule/shards.h"

#include <algorithm>
#include <map>

namespace harrow {

std::vector<std::vector<Holding>> first_shards(std::span<const int> group_of_row, std::vector<int> open,
                                               std::span<const double> costs, int ranks, bool may_share) {
  std::vector<std::vector<Holding>> shards(ranks);
  if (open.empty()) return shards;
  std::ranges::stable_sort(open, {}, [&](int row) { return group_of_row[row]; });
  std::vector<double> ends = {0};
  for (const int row : open) ends.push_back(ends.back() + costs[group_of_row[row]]);
  const double piece = ends.back() / ranks;
  for (size_t place = 0; place < open.size(); ++place) {
    const double middle = (ends[place] + ends[place + 1]) / 2;
    shards[std::min(static_cast<int>(middle / piece), ranks - 1)].push_back({open[place]});
  }

  std::map<int, int> guests;  // by row
  for (int rank = 0; rank < ranks && may_share; ++rank) {
    if (!shards[rank].empty()) continue;
    const int row = open[std::ranges::upper_bound(ends, (rank + 0.5) * piece) - ends.begin() - 1];
    shards[rank].push_back({.row = row, .is_home = false});
    ++guests[row];
  }
  for (std::vector<Holding>& shard : shards) {
    for (Holding& holding : shard) {
      if (const auto shared = guests.find(holding.row); shared != guests.end())
        holding.part = 1.0 / (1 + shared->second);
    }
  }
  return shards;
}

}  // namespace harrow
