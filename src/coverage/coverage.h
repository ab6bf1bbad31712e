#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "coverage/coverage_map.h"
#include "coverage/criterion.h"
#include "coverage/signatures.h"

namespace harrow {

/// In place of a lane's Criterion::set_of(): its point lies outside its row, and does not count.
constexpr int kUnobserved = -1;

/// What a criterion saw in one point of each of some lanes.
struct CoverageObservation {
  /// By lane: whether it reached what had not been reached before.
  std::vector<std::uint8_t> novel;
  /// Those cells, and the lane that reached each. Where a cell repeats, its lowest lane comes first.
  std::vector<int> cells, lanes;
  /// For kCritical, by lane: the share of all neurons that are active but not critical for its class, or the
  /// reverse.
  std::vector<float> distances;
  /// For kTensorFuzz: [lane][output].
  std::vector<float> signatures;

  /// Adds the lanes that follow.
  void append(const CoverageObservation& more);
};

/// How much of one layer is covered; for kCritical, of one class's neurons in it. kTensorFuzz has neither
/// layers nor cells, and counts signatures.
struct CoverageCount {
  static constexpr std::int64_t kNoLayer = -1;

  std::int64_t layer = kNoLayer;
  std::int64_t label = kNoLabel;
  std::int64_t covered = 0;
  std::int64_t cells = 0;

  bool operator==(const CoverageCount&) const = default;
};

/// What has been reached in one model.
struct Coverage {
  Criterion criterion;
  CoverageMap map;
  Signatures signatures;

  /// The map's part of the buffer that the ranks reduce in place, if there is one. A stepper on that device
  /// merges its own map with it.
  struct SharedCells {
    std::span<std::uint8_t> cells;
    int gpu = -1;
  };
  SharedCells shared;

  /// Keeps what it holds if that fits `chosen` and a model with so many `outputs`.
  void adopt(Criterion chosen, int outputs);

  /// Takes in what a batch saw. Of lanes with the same new cell or like signatures, only the first
  /// stays novel.
  void admit(CoverageObservation& observation);

  [[nodiscard]] std::vector<CoverageCount> counts() const;
};

}  // namespace harrow
