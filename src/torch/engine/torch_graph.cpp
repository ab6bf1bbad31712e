#include "torch/engine/torch_graph.h"

#include <limits>

#include "support/overloaded.h"

namespace harrow {
namespace {

Shape with_lanes(std::int64_t lanes, Shape shape) {
  shape.insert(shape.begin(), lanes);
  return shape;
}

/// One number for each lane, shaped to broadcast against `like`.
at::Tensor for_each_lane(const at::Tensor& numbers, const at::Tensor& like) {
  return numbers.reshape(with_lanes(like.size(0), Shape(like.dim() - 1, 1)));
}

/// Has the value of `value` and the gradient of `surrogate`.
at::Tensor with_gradient_of(const at::Tensor& value, const at::Tensor& surrogate) {
  return value.detach() + (surrogate - surrogate.detach());
}

at::Tensor unary(const op::Unary& operation, const at::Tensor& x, const at::Tensor& softness) {
  using Kind = op::Unary::Kind;
  const auto rounded = [&](const at::Tensor& value) {
    return with_gradient_of(value, x * for_each_lane(softness > 0, x));
  };
  switch (operation.kind) {
    case Kind::kRelu: return x.relu();
    case Kind::kLeakyRelu: return at::leaky_relu(x, operation.first);
    case Kind::kClip: return x.clamp(operation.first, operation.second);
    case Kind::kSigmoid: return x.sigmoid();
    case Kind::kTanh: return x.tanh();
    case Kind::kExp: return x.exp();
    case Kind::kLog: return x.log();
    case Kind::kSqrt: return x.sqrt();
    case Kind::kSin: return x.sin();
    case Kind::kCos: return x.cos();
    case Kind::kAtan: return x.atan();
    case Kind::kErf: return x.erf();
    case Kind::kFloor: return rounded(x.floor());
    case Kind::kTruncate: return rounded(x.trunc());
    case Kind::kRound: break;
  }
  return rounded(x.round());
}

/// Builds a tensor with the surrogate's gradient, and then overwrites its value behind autograd's back.
at::Tensor leaky(const op::Unary& operation, const at::Tensor& x, const Smoothing& smoothing) {
  const at::Tensor leaks = for_each_lane(smoothing.leaks, x);
  if (operation.kind == op::Unary::Kind::kRelu) {  // the common one, in fewer operations
    const at::Tensor value = x.detach().relu();
    at::Tensor result = x * value.sign().clamp_min_(leaks);
    result.detach().copy_(value);
    return result;
  }
  const at::Tensor value = unary(operation, x, smoothing.softness);
  at::Tensor result = value.lerp(x, leaks);
  result.detach().copy_(value.detach());
  return result;
}

at::Tensor binary(op::Binary::Kind kind, const at::Tensor& left, const at::Tensor& right) {
  using Kind = op::Binary::Kind;
  switch (kind) {
    case Kind::kAdd: return left + right;
    case Kind::kMultiply: return left * right;
    case Kind::kDivide: return left / right;
    case Kind::kMask:
      return left.masked_fill(right == 0, 0) + (right - right.detach()) * left.detach().nan_to_num(0, 0, 0);
    case Kind::kMax: break;
  }
  return at::where(left >= right, left, right);
}

at::Tensor step(const op::Step& levels, const at::Tensor& x, const at::Tensor& softness) {
  const at::Tensor z = x.detach();
  at::Tensor value =
      (z > 0) * (levels.above - levels.at_zero) + (z < 0) * (levels.below - levels.at_zero) + levels.at_zero;
  if (!x.requires_grad()) return value;
  const at::Tensor width_squared =
      for_each_lane(z.abs().reshape({z.size(0), -1}).mean(1) * softness, z).square();
  const at::Tensor slope = width_squared * ((levels.above - levels.below) / 2) /
                           (z.square() + (width_squared + std::numeric_limits<float>::min()));
  return with_gradient_of(value, x.masked_fill(z.isfinite().logical_not(), 0) * slope.nan_to_num(0, 0, 0));
}

at::Tensor softmax(const at::Tensor& x, const at::Tensor& softness) {
  const at::Tensor z = x.detach();
  if (!x.requires_grad()) return z.softmax(-1);
  const at::Tensor highest = z.amax({-1}, true);
  const at::Tensor range =
      highest - at::where(z < highest - op::Softmax::kMasked, highest, z).amin({-1}, true);
  const at::Tensor temperature = (range * for_each_lane(softness, z)).clamp_min(1);
  return with_gradient_of(z.softmax(-1), (x / temperature).softmax(-1) * temperature);
}

/// The lanes and the model's own batch as one axis, padded for `window` to give exactly the shape `output`.
/// Even padding is left to the kernel if `padding` is given.
at::Tensor as_images(const at::Tensor& x, const Window& window, const Shape& output, float fill,
                     Window::Pair* padding) {
  at::Tensor images = x.flatten(0, 1);
  Window::Pair after{};
  bool even = true;
  for (const size_t axis : {0, 1}) {
    const std::int64_t before = window.pad_before[axis];
    const std::int64_t spanned = (output[2 + axis] - 1) * window.stride[axis] + window.extent(axis);
    after[axis] = spanned - before - images.size(2 + static_cast<std::int64_t>(axis));
    even = even && after[axis] <= before && before - after[axis] < window.stride[axis];
  }
  if (even && padding != nullptr) *padding = window.pad_before;
  if (even && (padding != nullptr || window.pad_before == Window::Pair{0, 0})) return images;
  return at::constant_pad_nd(images, {window.pad_before[1], after[1], window.pad_before[0], after[0]}, fill);
}

at::Tensor convolve(const op::Conv& conv, const at::Tensor& x, const std::vector<at::Tensor>& constants,
                    const Shape& shape) {
  Window::Pair padding{0, 0};
  const at::Tensor images = as_images(x, conv.window, shape, 0, &padding);
  return at::conv2d(images, constants[0], constants[1], conv.window.stride, padding, conv.window.dilation,
                    conv.groups);
}

at::Tensor pool(const op::Pool& operation, const at::Tensor& x, const Shape& shape) {
  const Window& window = operation.window;
  if (operation.kind == op::Pool::Kind::kSum) {
    return at::avg_pool2d(as_images(x, window, shape, 0, nullptr), window.kernel, window.stride, {0, 0},
                          /*ceil_mode=*/false, /*count_include_pad=*/true, /*divisor_override=*/1);
  }
  return at::max_pool2d(as_images(x, window, shape, -std::numeric_limits<float>::infinity(), nullptr),
                        window.kernel, window.stride, {0, 0}, window.dilation);
}

}  // namespace

TorchGraph::TorchGraph(Graph graph, at::Device device)
    : graph_(std::move(graph)), device_(device), layers_(neuron_layers(graph_)) {
  for (const Node& node : graph_.nodes) constants_.push_back(upload_constants(node));
}

std::vector<at::Tensor> TorchGraph::upload_constants(const Node& node) const {
  using Tensors = std::vector<at::Tensor>;
  // On the CPU these view the graph's own memory.
  const auto upload = [&](const Floats& values, const Shape& shape) {
    return view_of(std::span(*values), shape).to(device_);
  };
  return std::visit(
      Overloaded{
          [&](const op::Literal& literal) { return Tensors{upload(literal.values, node.shape)}; },
          [&](const op::Affine& affine) {
            return Tensors{upload(affine.scale, node.shape), upload(affine.shift, node.shape)};
          },
          [&](const op::Gather& gather) {
            return Tensors{view_of(std::span(gather.indices), {node.size()}).to(device_, at::kLong)};
          },
          [&](const op::Dense& dense) {
            const std::int64_t width = node.shape.back();
            return Tensors{upload(dense.weights, {std::ssize(*dense.weights) / width, width}).t(),
                           upload(dense.bias, {width})};
          },
          [&](const op::Conv& conv) {
            const std::int64_t depth = graph_.nodes[node.operands[0]].shape[1] / conv.groups;
            return Tensors{
                upload(conv.weights, {node.shape[1], depth, conv.window.kernel[0], conv.window.kernel[1]}),
                upload(conv.bias, {node.shape[1]})};
          },
          [](const auto&) { return Tensors{}; },
      },
      node.operation);
}

at::Tensor TorchGraph::run(const Node& node, const std::vector<at::Tensor>& constants,
                           const Smoothing& smoothing) const {
  const at::Tensor& softness = smoothing.softness;
  const std::int64_t lanes = values_[0].size(0);
  const Shape shape = with_lanes(lanes, node.shape);
  const at::Tensor& x = values_[node.operands.empty() ? 0 : node.operands.front()];
  const at::Tensor& y = values_[node.operands.empty() ? 0 : node.operands.back()];
  return std::visit(
      Overloaded{
          [&](const op::Input&) { return x; },
          [&](const op::Literal&) { return constants[0].expand(shape); },
          [&](const op::Reshape&) { return x.reshape(shape); },
          [&](const op::Transpose& transpose) {
            Shape axes = {0};
            for (const std::int64_t axis : transpose.axes) axes.push_back(axis + 1);
            return x.permute(axes);
          },
          [&](const op::Gather&) {
            std::vector<at::Tensor> flat;
            flat.reserve(node.operands.size());
            for (const int operand : node.operands) flat.push_back(values_[operand].reshape({lanes, -1}));
            return (flat.size() == 1 ? flat[0] : at::cat(flat, 1))
                .index_select(1, constants[0])
                .reshape(shape);
          },
          [&](const op::Affine&) { return constants[1].addcmul(x, constants[0]); },
          [&](const op::Unary& operation) {
            const bool leaks = operation.leaks() && smoothing.leaks.defined() && x.requires_grad();
            return leaks ? leaky(operation, x, smoothing) : unary(operation, x, softness);
          },
          [&](const op::Step& levels) { return step(levels, x, softness); },
          [&](const op::Binary& operation) { return binary(operation.kind, x, y); },
          [&](const op::Dense&) { return at::linear(x, constants[0], constants[1]); },
          [&](const op::MatMul&) { return x.matmul(y); },
          [&](const op::Conv& conv) { return convolve(conv, x, constants, node.shape).reshape(shape); },
          [&](const op::Pool& operation) { return pool(operation, x, node.shape).reshape(shape); },
          [&](const op::Sum&) { return x.sum({-1}, true); },
          [&](const op::Softmax&) { return softmax(x, softness); },
      },
      node.operation);
}

at::Tensor TorchGraph::forward(const at::Tensor& inputs, const Smoothing& smoothing, bool differentiable) {
  const at::AutoGradMode record(differentiable);
  values_.assign(1, inputs.detach().requires_grad_(differentiable));
  for (size_t id = 1; id < graph_.nodes.size(); ++id)
    values_.push_back(run(graph_.nodes[id], constants_[id], smoothing));
  return values_.back().detach().reshape({inputs.size(0), -1});
}

at::Tensor TorchGraph::neurons(NeuronReading reading) {
  const std::int64_t lanes = values_[0].size(0);
  std::vector<at::Tensor> parts = {at::empty({lanes, 0}, values_[0].options())};
  for (const NeuronLayer& layer : layers_) {
    const at::Tensor maps =
        values_[layer.node].detach().reshape({lanes, layer.outer, layer.neurons, layer.inner});
    const bool peak = reading == NeuronReading::kPeak && layer.outer * layer.inner > 1;
    at::Tensor values = peak ? maps.abs().amax({1, 3}) : maps.mean({1, 3});
    if (reading == NeuronReading::kScaled) {
      const at::Tensor least = maps.amin({1, 2, 3}).unsqueeze(1);
      const at::Tensor spread = maps.amax({1, 2, 3}).unsqueeze(1) - least;
      values = ((values - least) / spread).masked_fill_(spread == 0, 0);
    }
    parts.push_back(values);
  }
  return at::cat(parts, 1);
}

at::Tensor TorchGraph::backward(const at::Tensor& output_weights) {
  const at::Tensor& output = values_.back();
  if (!output.requires_grad()) return at::zeros_like(values_[0].detach());
  output.backward(output_weights.reshape(output.sizes()));
  return values_[0].grad();
}

}  // namespace harrow
