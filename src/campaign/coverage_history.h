#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "records/contents.h"

namespace harrow {

/// A rank's coverage over time. It looks ever more seldom and keeps only changes, so it stays small.
class CoverageHistory {
 public:
  [[nodiscard]] bool is_due(double seconds) const { return seconds >= next_look_; }
  void note(std::vector<CoverageRecord> counts, double seconds, std::int64_t evaluations);

  [[nodiscard]] const std::vector<CoverageRecord>& records() const { return records_; }

 private:
  double next_look_ = 0;
  /// By row, layer and label.
  std::map<std::tuple<std::int64_t, std::int64_t, std::int64_t>, std::int64_t> covered_;
  std::vector<CoverageRecord> records_;
};

}  // namespace harrow
