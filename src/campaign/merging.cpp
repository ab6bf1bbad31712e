#include "campaign/merging.h"

#include "store/merge.h"

namespace harrow {

std::vector<std::string> RankCrew::collect(const std::string& text) {
  std::vector<std::string> texts(is_root() ? size() : 0);
  for (size_t sent = 0;; sent += piece_bytes_) {
    bool has_more = false;
    std::vector<std::string> pieces =
        cluster_.collect(text.substr(std::min(sent, text.size()), piece_bytes_));
    for (size_t other = 0; other < pieces.size(); ++other) {
      has_more |= pieces[other].size() == piece_bytes_;
      texts[other] = sent == 0 ? std::move(pieces[other]) : std::move(texts[other]) + pieces[other];
    }
    if (cluster_.broadcast(has_more ? "more" : "").empty()) return texts;
  }
}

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
