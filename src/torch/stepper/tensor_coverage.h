#pragma once

#include <vector>

#include "coverage/coverage.h"
#include "torch/engine/torch_graph.h"
#include "torch/stepper/transfers.h"

namespace harrow {

/// A model's coverage on the device, and what observe() computes, in tensor operations of fixed shapes. The
/// device covers the new cells itself, and names for each only the first lane that reached it.
class TensorCoverage {
 public:
  /// `coverage` must outlive it.
  TensorCoverage(const Coverage& coverage, int lanes, Transfers& transfers);

  /// Stages what the host knows and the device does not. Returns true if that took larger tensors, so that a
  /// CUDA graph is void.
  bool stage(Transfers& transfers);

  /// Merges the map with Coverage::shared, both ways.
  void share();

  /// What observe() needs of the neurons, if anything.
  [[nodiscard]] std::optional<NeuronReading> reading() const {
    return criterion_.neurons == 0 ? std::nullopt : criterion_.reading();
  }
  /// Of a forward pass of lanes with these `sets`. It reads nothing back.
  void observe(const TorchGraph::Trace& trace, const at::Tensor& sets);
  /// In its place.
  void observe_nothing();

  /// What to download; and then what that says.
  [[nodiscard]] std::vector<at::Tensor> results() const { return {firsts_, distances_, novel_, signatures_}; }
  CoverageObservation take_results(Transfers& transfers);

 private:
  [[nodiscard]] at::Tensor first_lanes(const at::Tensor& values, const at::Tensor& sets) const;
  [[nodiscard]] at::Tensor top_of_layers(const at::Tensor& values) const;
  void compare_signatures(const at::Tensor& outputs);

  const Coverage& coverage_;
  const Criterion& criterion_;
  int lanes_;
  size_t known_ = 0;  // the cells that the host has if it has no news
  std::int64_t added_ = -1;
  at::Tensor covered_, shared_;   // [cell]
  at::Tensor firsts_;             // [cell]: the first lane that reached it anew, or the number of lanes
  at::Tensor low_, high_;         // [neuron]
  at::Tensor critical_cells_;     // [set][neuron]
  at::Tensor kept_, lengths_;     // [signature][output], and their squared lengths; infinite for none
  at::Tensor novel_, distances_;  // [lane], or empty where the criterion has no use for them
  at::Tensor signatures_;         // [lane][output]
};

}  // namespace harrow
