#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

#include "search/row.h"

namespace harrow {

/// The seeds that wait for the next offer. It is small and separate from the corpus, so an offer costs the
/// same however large that grows.
class Outbox {
 public:
  /// Keeps the seeds of the highest energy.
  void post(int row, const Seed& seed);

  /// For a row that another rank takes over. These seeds go first, and none is dropped.
  void hand_over(int row, const Seed& seed) { handed_over_.push_back({row, seed}); }

  /// Moves as many seeds as fit into `block`, which is all zeros.
  void pack(std::span<std::byte> block);

  static std::vector<RowSeed> unpack(std::span<const std::byte> block);

  static size_t packed_size(size_t inputs);

 private:
  std::deque<RowSeed> handed_over_;
  std::deque<RowSeed> posted_;  // by falling energy
};

}  // namespace harrow
