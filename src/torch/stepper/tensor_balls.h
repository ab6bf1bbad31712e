#pragma once

#include "torch/stepper/device_table.h"
#include "torch/stepper/lane_columns.h"

namespace harrow {

/// All lanes' balls in tensors, and what TileBalls computes.
class TensorBalls {
 public:
  TensorBalls(Norm norm, const Lanes& lanes, at::Device device);

  void stage(const Lanes& lanes, Transfers& transfers);
  /// After the upload, for the fresh lanes at `places`, which have these bounds.
  void assign(const LaneColumns& fresh, const at::Tensor& places, const at::Tensor& lower,
              const at::Tensor& upper) const;

  /// Takes a step of this `size` and projects it. Returns the distances that the lanes arrive at.
  [[nodiscard]] at::Tensor move(const at::Tensor& position, const at::Tensor& momentum,
                                const at::Tensor& size) const;
  /// What the points of that step count for. It also adapts the radii; see BallRule.
  [[nodiscard]] at::Tensor score(const at::Tensor& margins, const at::Tensor& distances,
                                 const at::Tensor& size, const LaneColumns& lanes) const;

 private:
  [[nodiscard]] at::Tensor step(const at::Tensor& position, const at::Tensor& momentum,
                                const at::Tensor& size) const;
  [[nodiscard]] at::Tensor projected(const at::Tensor& change) const;
  [[nodiscard]] at::Tensor size_of(const at::Tensor& change) const;

  Norm norm_;
  DeviceTable table_;
  at::Tensor below_, above_, weights_;        // [lane][input]
  at::Tensor radius_, full_radius_, widest_;  // [lane][1]
};

}  // namespace harrow
