#pragma once

#include "records/worker.h"

namespace harrow::testing {

/// Has one row, and does nothing. A test overrides what it watches.
class IdleWorker : public Worker {
 public:
  [[nodiscard]] Workload workload() const override { return {{0}, {1}}; }
  void assign(std::span<const Holding> /*holdings*/) override {}
  bool load_more() override { return false; }

  double advance() override { return 0; }
  void settle() override {}
  WorkerOutput take_output() override { return {}; }
  void note_stored(int /*row*/, std::uint64_t /*id*/, std::int64_t /*target*/, double /*epsilon*/) override {}
  CoverageMap& coverage(int /*group*/) override { return coverage_; }
  void note_closed(int /*row*/) override {}
  [[nodiscard]] std::optional<RowSummary> summary(int /*row*/) const override { return RowSummary(); }
  [[nodiscard]] Counters counters() const override { return {}; }
  [[nodiscard]] std::int64_t seeds() const override { return 0; }
  [[nodiscard]] std::vector<Tally> tallies() const override { return {}; }
  [[nodiscard]] std::vector<Yield> yields() const override { return {}; }
  [[nodiscard]] std::vector<CoverageRecord> coverage_counts() const override { return {}; }
  [[nodiscard]] Snapshots save() const override { return {}; }
  void restore(Inheritance /*inheritance*/) override {}

 private:
  CoverageMap coverage_;
};

}  // namespace harrow::testing
