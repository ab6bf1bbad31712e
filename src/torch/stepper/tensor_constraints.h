#pragma once

#include "torch/stepper/device_table.h"
#include "torch/stepper/lane_columns.h"

namespace harrow {

/// All lanes' constraints in tensors, padded to the widest, and what InputConstraints computes. It costs
/// nothing until a box has a constraint.
class TensorConstraints {
 public:
  /// These two are as in TensorMargins.
  bool stage(const Lanes& lanes, Transfers& transfers);
  void assign(const LaneColumns& some, const at::Tensor& places) const;

  [[nodiscard]] at::Tensor apply(const at::Tensor& points) const;
  [[nodiscard]] at::Tensor pass_back(const at::Tensor& gradient) const;

 private:
  void encode(const Box& box, std::span<std::int32_t> row) const;

  std::int64_t terms_ = 0;
  std::int64_t version_ = 0;  // of the boxes that have been looked at
  DeviceTable table_;
  at::Tensor dependent_, source_, coefficient_;  // [lane][term]
  at::Tensor lower_, upper_;                     // [lane][input]
};

}  // namespace harrow
