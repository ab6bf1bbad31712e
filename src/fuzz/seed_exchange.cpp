#include "fuzz/seed_exchange.h"

#include <algorithm>
#include <functional>

namespace harrow {
namespace {

constexpr size_t kSeedsHandedOver = 2;
constexpr size_t kBoxesPerHit = 16;

}  // namespace

std::vector<Row*> SeedExchange::reassign(const Share& share) {
  std::vector<bool> mine(rows_.size(), false);
  for (const int index : share.rows) mine[index] = true;
  std::vector<Row*> gained;
  for (Row& row : rows_) {
    if (row.is_open() && share.other_searchers[row.index()] > other_searchers_[row.index()]) {
      std::vector<Seed> seeds(row.search().corpus.seeds().begin(), row.search().corpus.seeds().end());
      std::ranges::stable_sort(seeds, std::greater(),
                               [](const Seed& seed) { return std::pair(seed.margin, seed.energy); });
      for (const Seed& seed : std::span(seeds).first(std::min(seeds.size(), kSeedsHandedOver)))
        outbox_.hand_over(row.index(), seed);
    }
    if (!mine[row.index()] && row.is_open()) row.close(Row::Reason::kSuspended);
    if (mine[row.index()] && !row.is_open() && !row.is_done()) gained.push_back(&row);
  }
  other_searchers_ = share.other_searchers;
  return gained;
}

void SeedExchange::deliver(const RowSeed& arrival, std::span<Row* const> neighbours, Random& random) {
  bool taken = rows_[arrival.row].is_open() && rows_[arrival.row].search().receive(arrival.seed);
  if (!neighbours.empty() && (arrival.seed.margin >= 0 || !taken)) {
    Seed stranger = arrival.seed;
    stranger.disjunct = RowSearch::kNoDisjunct;
    stranger.transform = {};  // the other spec may allow none
    const size_t first = random.below(neighbours.size());
    for (size_t i = 0; i < std::min(arrival.seed.margin >= 0 ? kBoxesPerHit : 1, neighbours.size()); ++i) {
      Row& row = *neighbours[(first + i) % neighbours.size()];
      if (row.index() != arrival.row && row.is_open() && row.search().receive(stranger)) taken = true;
    }
  }
  imported_ += taken ? 1 : 0;
}

}  // namespace harrow
