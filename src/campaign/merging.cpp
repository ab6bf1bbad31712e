#include "campaign/merging.h"

#include "store/merge.h"

namespace harrow {

std::string merge_on_all_ranks(Cluster& cluster, const RunFolder& folder, bool ends_attempt) {
  RankCrew crew(cluster);
  const Totals totals = merge_run(folder, crew).totals;
  std::string summary;
  crew.on_root([&] {
    summary = summary_json(totals);
    if (ends_attempt) std::filesystem::remove(folder.status());
  });
  return summary;
}

}  // namespace harrow
