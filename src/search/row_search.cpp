#include "search/row_search.h"

#include <algorithm>

namespace harrow {
namespace {

constexpr size_t kCorpusBytes = size_t{1} << 20;
constexpr size_t kLeastSeeds = 4;
constexpr size_t kInboxSeeds = 4;

}  // namespace

RowSearch::RowSearch(std::shared_ptr<const Query> own, size_t most_seeds, size_t turn)
    : query(std::move(own)),
      corpus(
          std::min(most_seeds, std::max(kLeastSeeds, kCorpusBytes / (sizeof(float) * query->spec().inputs)))),
      // Disjuncts too many to list count as one, whose alternatives are picked for each episode.
      ranking(query->disjuncts().listable() ? query->disjuncts().count() : 1, turn) {}

bool RowSearch::receive(const Seed& seed) {
  if (seed.position->size() != query->spec().inputs) return false;
  inbox.insert(std::ranges::upper_bound(inbox, seed.energy, {}, &Seed::energy), seed);
  if (inbox.size() > kInboxSeeds) inbox.erase(inbox.begin());
  return true;
}

double RowSearch::memory() const {
  constexpr size_t kFixedBytes = 2048;
  constexpr size_t kBytesPerDisjunct = 14;
  constexpr size_t kDescentBytesPerInput = 64;  // its box, its ball, and a finding with its details
  const size_t inputs = query->spec().inputs;
  const bool has_own_box = domain && domain->hull() != query->hull();
  const size_t query_bytes = query->memory() / (sharers != nullptr ? *sharers : 1);
  const size_t seeds = 2 * corpus.seeds().size() + inbox.size();  // a checkpoint copies the corpus
  return static_cast<double>(kFixedBytes + scratch_bytes + query_bytes + goals.memory() +
                             kBytesPerDisjunct * ranking.size() +
                             seeds * (sizeof(Seed) + sizeof(float) * inputs) +
                             (has_own_box ? inputs * (2 * sizeof(float) + sizeof(Bound)) : 0) +
                             (descent ? inputs * kDescentBytesPerInput : 0));
}

}  // namespace harrow
