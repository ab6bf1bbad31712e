#pragma once

#include <span>
#include <vector>

#include "search/row.h"
#include "spec/instances.h"

namespace harrow {

/// `--list-timeouts`. Rows share their batches, so each is charged for its part of a rank's time: an equal
/// part of loading its wave, and of a search the part of its evaluations.
class RowTimeouts {
 public:
  /// `rows` must outlive it.
  explicit RowTimeouts(std::span<Row> rows) : rows_(rows) {}

  /// `spent` is by row, and empty in the first attempt.
  void set(std::span<const Instance> instances, std::span<const double> spent);
  /// For all that has happened since the last call.
  void charge(double seconds);

 private:
  static constexpr std::int64_t kNeverOpened = -1;

  std::span<Row> rows_;
  std::vector<std::int64_t> charged_;  // each row's evaluations at the last call
  double owed_ = 0;                    // for a chunk that is still under way
};

}  // namespace harrow
