#pragma once

#include "model/kinks.h"
#include "torch/stepper/device_table.h"
#include "torch/stepper/lane_columns.h"

namespace harrow {

/// The lanes' widths for each Kink, and how they shrink from step to step.
class TensorAnnealing {
 public:
  explicit TensorAnnealing(std::span<const Kink> kinks) : kinks_(kinks) {}

  /// Stages the spreads that are new.
  void stage(const Lanes& lanes, Transfers& transfers);
  /// After the upload: begins the episodes of the `fresh` lanes, which lie at `places`.
  void assign(const LaneColumns& fresh, const at::Tensor& places) const;

  /// For each of the lanes' `steps`, which are [step][lane][1], the widths of each kink, as [lane][1].
  [[nodiscard]] std::vector<at::Tensor> plan(const at::Tensor& steps, at::ScalarType type) const;

 private:
  std::span<const Kink> kinks_;
  DeviceTable spreads_;
  at::Tensor kinds_;                   // [kink]
  at::Tensor first_widths_, cooling_;  // [kink][lane]
};

}  // namespace harrow
