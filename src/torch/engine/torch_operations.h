#pragma once

#include <functional>
#include <vector>

#include "model/graph.h"
#include "torch/engine/torch_kinks.h"

// Each operation of a Graph in LibTorch, with its gradient. The gradients are written out, since autograd
// would take several kernels for each surrogate.
//
// A value's first axis is the lane. The others hold its elements in the node's order, but in any shape: an
// operation that needs a certain one asks for it. So a Reshape costs nothing.
namespace harrow {

using Tensors = std::vector<at::Tensor>;

struct NodeResult {
  at::Tensor value;
  /// From the gradient of the value to that of each operand. Null for a constant.
  std::function<Tensors(const at::Tensor& gradient)> pass_back;
};

/// `tensor` itself if it has that shape.
inline at::Tensor shaped(const at::Tensor& tensor, at::IntArrayRef shape) {
  return tensor.sizes() == shape ? tensor : tensor.reshape(shape);
}

/// One node, with its constants on the device. `graph` must outlive it.
class TorchNode {
 public:
  TorchNode(const Graph& graph, int id, at::Device device);

  /// Only a Kink needs `smoothing`.
  [[nodiscard]] NodeResult run(const Tensors& operands, std::int64_t lanes, const Smoothing& smoothing) const;

 private:
  [[nodiscard]] NodeResult dense(const at::Tensor& x) const;
  [[nodiscard]] NodeResult gather(const Tensors& operands) const;

  const Graph& graph_;
  const Node& node_;
  Tensors constants_;
};

}  // namespace harrow
