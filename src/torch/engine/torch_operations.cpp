#include "torch/engine/torch_operations.h"

#include "support/overloaded.h"

namespace harrow {
namespace {

NodeResult run(const op::Input& /*input*/, const NodeCall& /*call*/) {
  return {};
}

NodeResult run(const op::Literal& /*literal*/, const NodeCall& call) {
  return {call.constants[0].expand(call.result_shape())};
}

NodeResult run(const op::Dense& /*dense*/, const NodeCall& call) {
  const at::Tensor& weights = call.constants[0];
  const at::Tensor& x = call.operands[0];
  const std::int64_t rows = x.numel() / weights.size(0);
  const auto pass_back = [rows, back = call.constants[2], shape = x.sizes().vec()](const at::Tensor& gradient,
                                                                                   const at::Tensor& so_far) {
    const at::Tensor slopes = shaped(gradient, {rows, back.size(0)});
    if (!so_far.defined()) return shaped(slopes.mm(back), shape);
    if (!is_spare(so_far) || !so_far.is_contiguous()) return sum_of(so_far, shaped(slopes.mm(back), shape));
    shaped(so_far, {rows, back.size(1)}).addmm_(slopes, back);
    return so_far;
  };
  return {.value = shaped(call.constants[1].addmm(shaped(x, {rows, weights.size(0)}), weights),
                          call.result_shape()),
          .pass_back_adding = pass_back};
}

NodeResult run(const op::MatMul& /*product*/, const NodeCall& call) {
  const at::Tensor left = call.wants_gradient[1] ? call.operands[0] : at::Tensor();
  const at::Tensor right = call.wants_gradient[0] ? call.operands[1] : at::Tensor();
  return {call.operands[0].matmul(call.operands[1]), [=](const at::Tensor& gradient) {
            return Tensors{right.defined() ? gradient.matmul(right.mT()) : right,
                           left.defined() ? left.mT().matmul(gradient) : left};
          }};
}

NodeResult run(const op::Sum& /*sum*/, const NodeCall& call) {
  return {call.operands[0].sum({-1}, true),
          [shape = call.operands[0].sizes().vec()](const at::Tensor& gradient) {
            return Tensors{gradient.expand(shape)};
          }};
}

NodeResult run(const op::Softmax& /*softmax*/, const NodeCall& call) {
  const at::Tensor& x = call.operands[0];
  return {x.softmax(-1), [x, smoothing = call.smoothing](const at::Tensor& gradient) {
            const at::Tensor softened = softened_softmax(x, smoothing);
            // A row that is all masked out has no weights, and passes nothing back.
            return Tensors{(gradient - (softened * gradient).sum({-1}, true)).mul_(softened).nan_to_num_(0)};
          }};
}

NodeResult run(const op::Rank& /*rank*/, const NodeCall& call) {
  const at::Tensor& x = call.operands[0];
  const std::int64_t count = call.node.shape.back();
  const at::Tensor order = count == 1
                               ? x.argmax(-1, true)
                               : x.argsort(/*stable=*/true, -1, /*descending=*/true).narrow(-1, 0, count);
  return {order.to(x.dtype())};
}

}  // namespace

Shape NodeCall::result_shape() const {
  Shape shape = node.shape;
  shape.insert(shape.begin(), lanes);
  return shape;
}

at::Tensor sum_of(const at::Tensor& left, const at::Tensor& right) {
  if (is_spare(left)) return left.add_(right);
  return is_spare(right) ? right.add_(left) : left + right;
}

Tensors constants_of(const Node& node, const Graph& graph, const at::TensorOptions& options) {
  // The type changes on the host, so that a constant is whole once its copy has ended.
  const auto moved = [&](const at::Tensor& host) { return host.to(options.dtype()).to(options.device()); };
  const auto upload = [&](const Floats& values, at::IntArrayRef shape) {
    return values ? moved(view_of(std::span(*values), {std::ssize(*values)}).view(shape)) : at::Tensor();
  };
  return std::visit(
      Overloaded{
          [&](const op::Literal& literal) { return Tensors{upload(literal.values, node.shape)}; },
          [&](const op::Affine& affine) {
            return Tensors{affine.scales() ? upload(affine.scale, affine.shape) : at::Tensor(),
                           affine.shifts() ? upload(affine.shift, affine.shape) : at::Tensor()};
          },
          [&](const op::Gather& gather) {
            const at::Tensor indices = view_of(std::span(gather.indices), {std::ssize(gather.indices)});
            return Tensors{indices.to(at::kLong).to(options.device())};
          },
          [&](const op::Dense& dense) {
            const at::Tensor weights = upload(dense.weights, {-1, node.shape.back()});
            return Tensors{weights, upload(dense.bias, {-1}), weights.t()};
          },
          [&](const op::Conv& conv) {
            return Tensors{moved(kernel_of(conv, graph.nodes[node.operands[0]].shape[1], node.shape[1])),
                           upload(conv.bias, {-1})};
          },
          [&](const op::Normalize& norm) {
            return Tensors{upload(norm.scale, {-1}), upload(norm.bias, {-1})};
          },
          [&](const op::Attention& attention) {
            return Tensors{upload(attention.bias, attention.bias_shape)};
          },
          [&](const op::Lookup& lookup) {
            return Tensors{upload(lookup.tables, {node.shape[0], lookup.size, node.shape[2]})};
          },
          [](const auto&) { return Tensors{}; },
      },
      node.operation);
}

NodeResult run_node(const NodeCall& call) {
  return std::visit([&](const auto& operation) { return run(operation, call); }, call.node.operation);
}

}  // namespace harrow
