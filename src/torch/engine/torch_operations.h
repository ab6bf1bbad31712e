#pragma once

#include <functional>
#include <vector>

#include "model/graph.h"
#include "torch/engine/torch_kinks.h"

// Each operation of a Graph in LibTorch, with its gradient. The gradients are written out, since autograd
// would take several kernels for each surrogate, and keep values that only training needs.
//
// A value has the lane as its first axis, and then its node's shape. Its elements may lie in any order: maps
// keep their channels last, and a transpose or a slice moves nothing.
namespace harrow {

using Tensors = std::vector<at::Tensor>;

/// From the gradient of a value to that of each operand. It holds all that the backward pass needs of the
/// forward one.
using PassBack = std::function<Tensors(const at::Tensor& gradient)>;

struct NodeResult {
  at::Tensor value;
  PassBack pass_back;
  /// In place of that, where the one operand's kernel can add on its way. A ReLU's `addend` is a further part
  /// of its own gradient, and any other node's is its operand's gradient so far. It may be undefined.
  std::function<at::Tensor(const at::Tensor& gradient, const at::Tensor& addend)> pass_back_adding;
  /// With NodeCall::addend: the whole operand, if other nodes may read it.
  at::Tensor operand;
};

/// One run of a node.
struct NodeCall {
  const Node& node;
  std::span<const at::Tensor> constants;
  Tensors operands;
  /// By operand. PassBack may leave the gradient of the others undefined.
  const std::vector<bool>& wants_gradient;
  /// Only a Kink has one.
  Smoothing smoothing;
  std::int64_t lanes;
  /// Otherwise no gradient will be asked for.
  bool passes_back = true;
  /// For a ReLU or a LayerNorm that has been left a sum: what its operand still lacks.
  at::Tensor addend;

  [[nodiscard]] Shape result_shape() const;
};

/// Whether nothing else sees the tensor's memory, so that a result may overwrite it.
inline bool is_spare(const at::Tensor& tensor) {
  return tensor.use_count() == 1 && tensor.storage().use_count() == 1 &&
         tensor.is_non_overlapping_and_dense();
}

/// `tensor` itself if it has that shape.
inline at::Tensor shaped(const at::Tensor& tensor, at::IntArrayRef shape) {
  return tensor.sizes() == shape ? tensor : tensor.reshape(shape);
}

/// That of a sum.
inline Tensors to_both(const at::Tensor& gradient) {
  return {gradient, gradient};
}

/// In the place of either, if one is spare.
at::Tensor sum_of(const at::Tensor& left, const at::Tensor& right);

/// What a node needs on the device. On the CPU, those in float32 may view the graph's own memory.
Tensors constants_of(const Node& node, const Graph& graph, const at::TensorOptions& options);

NodeResult run_node(const NodeCall& call);

// torch_elements.cpp
NodeResult run(const op::Affine& affine, const NodeCall& call);
/// A ReLU may have a bias as its constant.
NodeResult run(const op::Unary& function, const NodeCall& call);
NodeResult run(const op::Step& levels, const NodeCall& call);
NodeResult run(const op::Binary& binary, const NodeCall& call);

// torch_movement.cpp
NodeResult run(const op::Reshape& reshape, const NodeCall& call);
NodeResult run(const op::Transpose& transpose, const NodeCall& call);
NodeResult run(const op::Broadcast& broadcast, const NodeCall& call);
/// It passes its gradient back as it is, for the caller to put in its part_of() the operand's.
NodeResult run(const op::Slice& slice, const NodeCall& call);
at::Tensor part_of(const at::Tensor& whole, const Node& slice);
NodeResult run(const op::Gather& gather, const NodeCall& call);
NodeResult run(const op::Concat& concat, const NodeCall& call);
/// Its axes lie in the order of `strides`.
at::Tensor joined(Tensors parts, std::int64_t axis, at::IntArrayRef strides);
NodeResult run(const op::Lookup& lookup, const NodeCall& call);

// torch_windows.cpp
/// Its weights as run() takes them, on the host.
at::Tensor kernel_of(const op::Conv& conv, std::int64_t channels, std::int64_t outputs);
NodeResult run(const op::Conv& conv, const NodeCall& call);
NodeResult run(const op::Pool& pool, const NodeCall& call);

// torch_norms.cpp
NodeResult run(const op::Normalize& norm, const NodeCall& call);

// torch_attention.cpp
NodeResult run(const op::Attention& attention, const NodeCall& call);

}  // namespace harrow
