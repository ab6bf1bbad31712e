#pragma once

#include <cstddef>

#include "stepper/lanes.h"
#include "torch/aten.h"

namespace harrow {

/// Some Lanes on the device, as the rows of one tensor. Each member views its column, as [lane][1].
struct LaneColumns {
  static constexpr std::int64_t kWords = sizeof(Lane) / sizeof(std::int32_t);

  LaneColumns() = default;
  explicit LaneColumns(const at::Tensor& rows);

  /// CounterRandom::word() of each lane, for `counters` that broadcast against [lane][1].
  [[nodiscard]] at::Tensor random_words(const at::Tensor& counters) const;

  at::Tensor words;
  at::Tensor box, margin_function;
  at::Tensor move, seed, share, distance;
  at::Tensor size, decay_steps;
  at::Tensor persistence, growth, shrinkage, stride;
  at::Tensor spreads;
  /// [lane][2]: for bends, and for jumps.
  at::Tensor temperatures, cooling;
  at::Tensor blend, set;
  at::Tensor origin, increment;
  at::Tensor ball_share, tightening;
};

}  // namespace harrow
