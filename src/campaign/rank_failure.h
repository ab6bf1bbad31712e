#pragma once

#include <string>

#include "cluster/cluster.h"
#include "support/machine.h"

namespace harrow {

/// The first thing that has gone wrong on this rank. A rank that fails keeps taking part in the collectives,
/// so that all ranks end in order.
class RankFailure {
 public:
  explicit RankFailure(const Cluster& cluster) : cluster_(cluster) {}

  /// Runs `step`, and notes what it throws; but RankLost goes on.
  template <typename Step>
  void guard(const Step& step) {
    try {
      step();
    } catch (const RankLost&) {
      throw;
    } catch (const std::bad_alloc&) {
      note("out of memory; lower --batch, --model-memory or --spec-memory");
    } catch (const std::exception& error) {
      note(error.what());
    }
  }

  [[nodiscard]] bool has_happened() const { return !cause_.empty(); }
  [[nodiscard]] const std::string& cause() const { return cause_; }

 private:
  void note(const std::string& cause) {
    if (has_happened()) return;
    cause_ = cluster_.size() == 1 ? cause : cause + " (" + rank_name(cluster_.rank(), host_name()) + ")";
  }

  const Cluster& cluster_;
  std::string cause_;
};

}  // namespace harrow
