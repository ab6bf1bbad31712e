#include "store/usefulness.h"

#include <algorithm>

namespace harrow {

std::vector<RankUse> Usefulness::least_useful(size_t count) const {
  std::vector<RankUse> least = ranks;
  std::ranges::sort(
      least, {}, [](const RankUse& use) { return std::tuple(use.search_share, use.evaluations, use.rank); });
  least.resize(std::min(count, least.size()));
  return least;
}

Usefulness usefulness_of(const RunTables& run) {
  Usefulness all;
  double searched = 0;
  double spent = 0;
  double evaluations = 0;
  for (const auto& [key, report] : run.reports) {
    if (report.attempt != run.run().attempt) continue;
    RankUse& use = all.ranks.emplace_back(RankUse{report.rank, report.host, report.device, report.seconds});
    for (const Tally& tally : report.tallies) use.evaluations += tally.evaluations;
    evaluations += static_cast<double>(use.evaluations);
    if (report.search_seconds < 0 || report.attempt_seconds <= 0) continue;
    use.search_share = report.search_seconds / report.attempt_seconds;
    searched += report.search_seconds;
    spent += report.attempt_seconds;
  }
  for (RankUse& use : all.ranks)
    use.evaluation_share = static_cast<double>(use.evaluations) / std::max(evaluations, 1.0);
  if (spent > 0) all.search_share = searched / spent;
  return all;
}

}  // namespace harrow
