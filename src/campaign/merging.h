#pragma once

#include <string>

#include "cluster/cluster.h"
#include "store/crew.h"
#include "store/run_folder.h"

namespace harrow {

/// A job's ranks, as those that write the run's files.
class RankCrew : public Crew {
 public:
  /// `cluster` must outlive it.
  explicit RankCrew(Cluster& cluster) : cluster_(cluster) {}

  [[nodiscard]] int rank() const override { return cluster_.rank(); }
  [[nodiscard]] int size() const override { return cluster_.size(); }
  void together(const std::function<void()>& step) override { cluster_.together(step); }
  std::vector<std::string> collect(const std::string& text) override { return cluster_.collect(text); }
  std::string scatter(const std::vector<std::string>& texts) override { return cluster_.scatter(texts); }

 private:
  Cluster& cluster_;
};

/// Collective. Merges the run with each rank writing its own part, and returns the text of summary.json on
/// rank 0. If that `ends_attempt`, status.json goes too.
std::string merge_on_all_ranks(Cluster& cluster, const RunFolder& folder, bool ends_attempt);

}  // namespace harrow
