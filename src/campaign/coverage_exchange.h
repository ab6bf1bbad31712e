#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "cluster/collectives.h"
#include "records/worker.h"

namespace harrow {

/// Merges the ranks' coverage in each epoch: one maximum over one flat buffer, whatever the number of models.
class CoverageExchange {
 public:
  /// The arguments must outlive it.
  CoverageExchange(Collectives& collectives, Worker& worker) : collectives_(collectives), worker_(worker) {}

  /// Collective. Gives each group with so many `cells` its place. `on_device` has them reduced in place
  /// there, if that can be done. A stepper then sees other ranks' cells as they arrive, so a run no longer
  /// repeats.
  void lay_out(const std::map<int, std::int64_t>& cells, bool on_device);

  /// Collective.
  void start();
  /// Once the collectives have finished.
  void apply();

  /// Of the merged coverage, as of the last apply().
  [[nodiscard]] std::int64_t covered() const { return covered_; }
  [[nodiscard]] std::int64_t cells() const { return std::ssize(cells_); }

 private:
  void add_own();

  Collectives& collectives_;
  Worker& worker_;
  std::vector<std::uint8_t> cells_;
  /// By group.
  std::map<int, std::span<std::uint8_t>> places_;
  std::int64_t covered_ = 0;
};

}  // namespace harrow
