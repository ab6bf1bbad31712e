#pragma once

#include <memory>

#include "engine/engine.h"
#include "torch/aten.h"

namespace harrow {

/// One of each for each lane; see Pass. `leaks` may be undefined, which saves work.
struct Smoothing {
  at::Tensor softness;
  at::Tensor leaks;
};

/// An engine seen through tensors that stay on its device. The first axis of each is the lane.
class TensorNetwork {
 public:
  TensorNetwork() = default;
  TensorNetwork(const TensorNetwork&) = delete;
  TensorNetwork& operator=(const TensorNetwork&) = delete;
  virtual ~TensorNetwork() = default;

  [[nodiscard]] virtual at::Device device() const = 0;

  /// Returns the outputs. With `differentiable`, backward() may follow, once.
  virtual at::Tensor forward(const at::Tensor& inputs, const Smoothing& smoothing, bool differentiable) = 0;

  /// The neurons' values in the last forward pass.
  virtual at::Tensor neurons(NeuronReading reading) = 0;

  /// The gradient of `outputs . output_weights` with respect to the last forward pass's inputs.
  virtual at::Tensor backward(const at::Tensor& output_weights) = 0;

  /// Lets go of the last pass's values.
  virtual void release() = 0;
};

/// The `torch` engine's own tensors, or for any other engine an adapter over host memory. `engine` must
/// outlive the result.
std::shared_ptr<TensorNetwork> as_tensor_network(Engine& engine, int threads);

}  // namespace harrow
