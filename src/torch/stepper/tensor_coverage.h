#pragma once

#include <span>

#include "coverage/coverage.h"
#include "torch/engine/tensor_network.h"

namespace harrow {

/// A model's coverage in tensors, and what observe() computes, in tensor operations of fixed shapes.
class TensorCoverage {
 public:
  /// `coverage` must outlive it.
  TensorCoverage(const Coverage& coverage, int lanes, at::Device device);

  /// Brings the device up to date. Returns true if that took larger tensors, so that a CUDA graph is void.
  bool update(std::span<const int> sets);

  /// Of the network's last forward pass, which gave `outputs`. It reads nothing back.
  void observe(TensorNetwork& network, const at::Tensor& outputs);

  [[nodiscard]] CoverageObservation download() const;

 private:
  /// For each lane and neuron, the cell that it reaches, or the spare one after the map.
  at::Tensor cells_of(const at::Tensor& values);
  [[nodiscard]] at::Tensor top_of_layers(const at::Tensor& values) const;
  void compare_signatures(const at::Tensor& outputs);

  const Coverage& coverage_;
  const Criterion& criterion_;
  size_t covered_ = SIZE_MAX;  // as of the last upload
  std::int64_t added_ = -1;
  at::Tensor uncovered_;                 // [cell], and the spare one, which is never new
  at::Tensor numbers_, low_, high_;      // [neuron]
  at::Tensor critical_cells_;            // [set][neuron]
  at::Tensor kept_, lengths_;            // [signature][output], and their squared lengths; infinite for none
  at::Tensor sets_, novel_, distances_;  // [lane]
  at::Tensor new_cells_;                 // [lane][neuron]
  at::Tensor signatures_;                // [lane][output]
};

}  // namespace harrow
