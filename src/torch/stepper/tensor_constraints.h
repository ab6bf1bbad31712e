#pragma once

#include <span>

#include "stepper/lanes.h"
#include "torch/aten.h"

namespace harrow {

/// All lanes' constraints in tensors, padded to the widest, and what InputConstraints computes. It costs
/// nothing until a lane has a constraint.
class TensorConstraints {
 public:
  /// As TensorMargins::update().
  bool update(const Lanes& lanes, std::span<const std::int64_t> fresh, const at::Tensor& index);

  [[nodiscard]] at::Tensor apply(const at::Tensor& points) const;
  [[nodiscard]] at::Tensor pass_back(const at::Tensor& gradient) const;

 private:
  struct Buffers {
    at::Tensor dependent, source, coefficient;  // [lane][term]
    at::Tensor lower, upper;                    // [lane][input]
  };

  [[nodiscard]] Buffers pad(const Lanes& lanes, std::span<const std::int64_t> some, at::Device device) const;

  std::int64_t terms_ = 0;
  Buffers buffers_;
};

}  // namespace harrow
