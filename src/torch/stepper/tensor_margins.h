#pragma once

#include <span>
#include <vector>

#include "engine/engine.h"
#include "spec/margin_function.h"
#include "torch/aten.h"

namespace harrow {

/// All lanes' margin functions in tensors, padded to the widest, and what MarginFunction computes, in tensor
/// operations.
class TensorMargins {
 public:
  TensorMargins(const Dimensions& dimensions, int lanes, at::Device device);

  /// Uploads the margin functions of the `fresh` lanes, which `index` lists on the device. Returns true if
  /// that took wider tensors, so that a CUDA graph of the old ones is void.
  bool update(std::span<const MarginFunction> margin_functions, std::span<const std::int64_t> fresh,
              const at::Tensor& index);

  struct Reading {
    at::Tensor margins;  // [lane]
    /// The weight of each output, and then of each input, in the sum that the lane climbs.
    at::Tensor weights;
  };
  [[nodiscard]] Reading read(const at::Tensor& points, const at::Tensor& outputs) const;

 private:
  struct Widths {
    std::int64_t terms = 1, degree = 1, rows = 1, alternatives = 1;
    bool operator==(const Widths&) const = default;
  };
  struct Buffers {
    at::Tensor variable;             // [lane][factor][term]; after the outputs and the inputs comes a 1
    at::Tensor coefficient, row;     // [lane][term]
    at::Tensor offset, alternative;  // [lane][row]
    at::Tensor ceiling;              // [lane][alternative]: infinity if it exists, else minus infinity
  };

  [[nodiscard]] Buffers pad(std::span<const MarginFunction> margin_functions,
                            std::span<const std::int64_t> lanes) const;

  std::int64_t outputs_;
  std::int64_t inputs_;
  int lanes_;
  at::Device device_;
  Widths widths_;
  Buffers buffers_;
};

}  // namespace harrow
