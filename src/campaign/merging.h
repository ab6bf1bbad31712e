#pragma once

#include <string>

#include "cluster/cluster.h"
#include "store/crew.h"
#include "store/run_folder.h"

namespace harrow {

/// A job's ranks, as those that write the run's files.
class RankCrew : public Crew {
 public:
  /// `cluster` must outlive it. MPI limits what one call collects, so more than `most_bytes` come in rounds.
  explicit RankCrew(Cluster& cluster, size_t most_bytes = size_t{1} << 30)
      : cluster_(cluster), piece_bytes_(most_bytes / cluster.size()) {}

  [[nodiscard]] int rank() const override { return cluster_.rank(); }
  [[nodiscard]] int size() const override { return cluster_.size(); }
  void together(const std::function<void()>& step) override { cluster_.together(step); }
  std::vector<std::string> collect(const std::string& text) override;
  std::string scatter(const std::vector<std::string>& texts) override { return cluster_.scatter(texts); }

 private:
  Cluster& cluster_;
  size_t piece_bytes_;
};

/// Collective. Merges the run with each rank writing its own part, and returns the text of summary.json on
/// rank 0. If that `ends_attempt`, status.json goes too.
std::string merge_on_all_ranks(Cluster& cluster, const RunFolder& folder, bool ends_attempt);

}  // namespace harrow
