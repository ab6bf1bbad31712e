#pragma once

#include "torch/stepper/device_table.h"
#include "torch/stepper/lane_columns.h"

namespace harrow {

/// point_at() in tensors.
at::Tensor points_at(const at::Tensor& positions, const at::Tensor& lower, const at::Tensor& upper);

/// The boxes and seeds on the device, and what StartState computes from them, in tensor operations.
class TensorStarts {
 public:
  /// Stages what the fresh lanes need.
  void stage(const Lanes& lanes, Transfers& transfers);

  /// Each is [lane][input].
  struct State {
    at::Tensor lower, upper, position, strides;
  };
  /// After the upload, for those lanes.
  [[nodiscard]] State make(const LaneColumns& fresh) const;

 private:
  [[nodiscard]] bool needs(Start::Move move) const { return (moves_ >> static_cast<int>(move) & 1) != 0; }

  DeviceTable boxes_, seeds_;
  // Of the fresh lanes, so that no kernel is launched for nothing.
  unsigned moves_ = 0;
};

}  // namespace harrow
