#include "torch/engine/torch_operations.h"

#include <limits>
#include <numbers>

#include "support/overloaded.h"

namespace harrow {
namespace {

Shape with_lanes(std::int64_t lanes, Shape shape) {
  shape.insert(shape.begin(), lanes);
  return shape;
}

at::Tensor apply(const op::Unary& operation, const at::Tensor& x) {
  using Kind = op::Unary::Kind;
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
    case Kind::kFloor: return x.floor();
    case Kind::kTruncate: return x.trunc();
    case Kind::kRound: break;
  }
  return x.round();
}

/// The derivative at `x`, where the function's value is `y`.
at::Tensor slope(const op::Unary& operation, const at::Tensor& x, const at::Tensor& y,
                 const Smoothing& smoothing) {
  using Kind = op::Unary::Kind;
  switch (operation.kind) {
    case Kind::kExp: return y;
    case Kind::kLog: return x.reciprocal();
    case Kind::kSqrt: return y.reciprocal().mul_(0.5);
    case Kind::kSin: return x.cos();
    case Kind::kCos: return x.sin().neg_();
    case Kind::kAtan: return x.square().add_(1).reciprocal_();
    case Kind::kErf: return x.square().neg_().exp_().mul_(2 * std::numbers::inv_sqrtpi);
    default: return smoothed_slope(operation, x, smoothing);
  }
}

NodeResult unary(const op::Unary& operation, const at::Tensor& x, const Smoothing& smoothing) {
  const at::Tensor y = apply(operation, x);
  return {y,
          [=](const at::Tensor& gradient) { return Tensors{gradient * slope(operation, x, y, smoothing)}; }};
}

NodeResult binary(op::Binary::Kind kind, const at::Tensor& left, const at::Tensor& right,
                  const Smoothing& smoothing) {
  using Kind = op::Binary::Kind;
  switch (kind) {
    case Kind::kAdd:
      return {left + right, [](const at::Tensor& gradient) { return Tensors{gradient, gradient}; }};
    case Kind::kMultiply:
      return {left * right,
              [=](const at::Tensor& gradient) { return Tensors{gradient * right, gradient * left}; }};
    case Kind::kDivide: {
      const at::Tensor quotient = left / right;
      return {quotient, [=](const at::Tensor& gradient) {
                const at::Tensor to_left = gradient / right;
                return Tensors{to_left, (to_left * quotient).neg_()};
              }};
    }
    case Kind::kMask: {
      const at::Tensor removed = right == 0;
      return {left.masked_fill(removed, 0), [=](const at::Tensor& gradient) {
                return Tensors{gradient.masked_fill(removed, 0), gradient * left.nan_to_num(0, 0, 0)};
              }};
    }
    case Kind::kMax: break;
  }
  return {left.maximum(right), [=](const at::Tensor& gradient) {
            return shares_of_maximum(at::stack({left, right}, 1), 1, smoothing)
                .mul_(gradient.unsqueeze(1))
                .unbind(1);
          }};
}

NodeResult step(const op::Step& levels, const at::Tensor& x, const Smoothing& smoothing) {
  return {
      at::where(x > 0, levels.above, levels.at_zero).masked_fill_(x < 0, levels.below),
      [=](const at::Tensor& gradient) { return Tensors{gradient * smoothed_slope(levels, x, smoothing)}; }};
}

NodeResult softmax(const at::Tensor& x, const Smoothing& smoothing) {
  return {x.softmax(-1), [=](const at::Tensor& gradient) {
            const at::Tensor softened = softened_softmax(x, smoothing);
            return Tensors{softened * (gradient - (softened * gradient).sum({-1}, true))};
          }};
}

/// A value as LibTorch's kernels for windows take it: with the lanes and the model's own batch as one axis,
/// and padded for `window` to give exactly the shape `output`. Even padding is left to a kernel that `pads`.
struct Images {
  Images(const at::Tensor& x, const Shape& input, const Window& window, const Shape& output, float fill,
         bool pads)
      : tensor(shaped(x, {x.size(0) * input[0], input[1], input[2], input[3]})),
        result_shape{tensor.size(0), output[1], output[2], output[3]},
        lanes_shape(output[0] == 1 ? result_shape : with_lanes(x.size(0), output)) {
    Window::Pair after{};
    bool even = true;
    for (const size_t axis : {0, 1}) {
      const std::int64_t before = window.pad_before[axis];
      const std::int64_t spanned = (output[2 + axis] - 1) * window.stride[axis] + window.extent(axis);
      after[axis] = spanned - before - input[2 + axis];
      even = even && after[axis] <= before && before - after[axis] < window.stride[axis];
    }
    if (even && pads) padding = window.pad_before;
    if (even && padding == window.pad_before) return;
    tensor =
        at::constant_pad_nd(tensor, {window.pad_before[1], after[1], window.pad_before[0], after[0]}, fill);
    cropping = {-window.pad_before[1], -after[1], -window.pad_before[0], -after[0]};
  }

  /// Of a kernel's `value`, and its way from the gradient of that to the gradient of `tensor`.
  template <typename PassBack>
  [[nodiscard]] NodeResult result(const at::Tensor& value, const PassBack& pass_back) const {
    return {shaped(value, lanes_shape), [*this, pass_back](const at::Tensor& gradient) {
              const at::Tensor padded = pass_back(shaped(gradient, result_shape));
              return Tensors{cropping.empty() ? padded : at::constant_pad_nd(padded, cropping)};
            }};
  }

  at::Tensor tensor;
  Shape result_shape, lanes_shape, cropping;
  /// For the kernel.
  Window::Pair padding{0, 0};
};

NodeResult convolve(const op::Conv& conv, const Images& images, const at::Tensor& weights,
                    const at::Tensor& bias) {
  const Window& window = conv.window;
  return images.result(
      at::conv2d(images.tensor, weights, bias, window.stride, images.padding, window.dilation, conv.groups),
      [=, groups = conv.groups](const at::Tensor& gradient) {
        return std::get<0>(at::convolution_backward(
            gradient, images.tensor, weights, std::nullopt, window.stride, images.padding, window.dilation,
            /*transposed=*/false, {0, 0}, groups, {true, false, false}));
      });
}

/// What each window of `images` reads, as [image][tap row][tap column][row][column][channel]. It is a view,
/// since CUDA's im2col and col2im launch a kernel for each image.
at::Tensor taps_of(const at::Tensor& images, const Window& window) {
  at::Tensor taps = images;
  for (const int axis : {0, 1}) {
    taps = taps.unfold(2 + axis, window.extent(axis), window.stride[axis]);
    taps = taps.slice(-1, 0, std::nullopt, window.dilation[axis]);
  }
  return taps.permute({0, 4, 5, 2, 3, 1});
}

/// The gradient of `images`, from that of their windows' maxima.
at::Tensor pass_back_maxima(const at::Tensor& images, const Window& window, const at::Tensor& gradient,
                            const Smoothing& smoothing) {
  const std::int64_t lanes = smoothing.width.size(0);
  const std::int64_t maxima = gradient.numel() / gradient.size(0);
  const at::Tensor taps = taps_of(images, window).contiguous();
  const at::Tensor parts = shares_of_maximum(taps.view({lanes, -1, window.taps(), maxima}), 2, smoothing)
                               .mul_(gradient.permute({0, 2, 3, 1}).reshape({lanes, -1, 1, maxima}))
                               .view(taps.sizes());
  at::Tensor sums = at::zeros_like(images, at::MemoryFormat::ChannelsLast);
  const at::Tensor places = taps_of(sums, window);
  // Taps that span less than a stride meet no other window's, so one addition takes them all.
  const auto together = [&](int axis) {
    return gradient.size(2 + axis) == 1 ? window.kernel[axis]
                                        : (window.stride[axis] - 1) / window.dilation[axis] + 1;
  };
  for (std::int64_t row = 0; row < window.kernel[0]; row += together(0)) {
    for (std::int64_t column = 0; column < window.kernel[1]; column += together(1)) {
      const auto some = [&](const at::Tensor& all) {
        return all.slice(1, row, row + together(0)).slice(2, column, column + together(1));
      };
      some(places).add_(some(parts));
    }
  }
  return sums;
}

NodeResult pool(const op::Pool& operation, const Images& images, const Smoothing& smoothing) {
  const Window& window = operation.window;
  if (operation.kind == op::Pool::Kind::kSum) {
    return images.result(
        at::avg_pool2d(images.tensor, window.kernel, window.stride, {0, 0}, /*ceil_mode=*/false,
                       /*count_include_pad=*/true, /*divisor_override=*/1),
        [=](const at::Tensor& gradient) {
          return at::avg_pool2d_backward(gradient, images.tensor, window.kernel, window.stride, {0, 0},
                                         /*ceil_mode=*/false, /*count_include_pad=*/true,
                                         /*divisor_override=*/1);
        });
  }
  return images.result(at::max_pool2d(images.tensor, window.kernel, window.stride, {0, 0}, window.dilation),
                       [=](const at::Tensor& gradient) {
                         return pass_back_maxima(images.tensor, window, gradient, smoothing);
                       });
}

NodeResult transpose(const op::Transpose& operation, const at::Tensor& x) {
  Shape axes = {0};
  for (const std::int64_t axis : operation.axes) axes.push_back(axis + 1);
  Shape inverse(axes.size());
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) inverse[axes[i]] = i;
  return {x.permute(axes), [=](const at::Tensor& gradient) { return Tensors{gradient.permute(inverse)}; }};
}

}  // namespace

TorchNode::TorchNode(const Graph& graph, int id, at::Device device) : graph_(graph), node_(graph.nodes[id]) {
  // On the CPU these view the graph's own memory.
  const auto upload = [&](const Floats& values) {
    return view_of(std::span(*values), {std::ssize(*values)}).to(device);
  };
  constants_ = std::visit(
      Overloaded{
          [&](const op::Literal& literal) { return Tensors{upload(literal.values)}; },
          [&](const op::Affine& affine) { return Tensors{upload(affine.scale), upload(affine.shift)}; },
          [&](const op::Gather& gather) {
            return Tensors{view_of(std::span(gather.indices), {node_.size()}).to(at::kLong).to(device)};
          },
          [&](const op::Dense& dense) {
            const at::Tensor weights = upload(dense.weights).view({-1, node_.shape.back()});
            return Tensors{weights, upload(dense.bias), weights.t()};
          },
          [&](const op::Conv& conv) {
            // The kernels then keep all maps with their channels last, as tensor cores want them. In the
            // other layout, a repeatable convolution with dilation would leave cuDNN for a loop over the
            // images. contiguous() would not change the strides of a kernel with one channel or one tap.
            const std::int64_t depth = graph.nodes[node_.operands[0]].shape[1] / conv.groups;
            const Window::Pair& kernel = conv.window.kernel;
            return Tensors{view_of(std::span(*conv.weights), {node_.shape[1], depth, kernel[0], kernel[1]})
                               .clone(at::MemoryFormat::ChannelsLast)
                               .to(device),
                           upload(conv.bias)};
          },
          [](const auto&) { return Tensors{}; },
      },
      node_.operation);
}

NodeResult TorchNode::dense(const at::Tensor& x) const {
  const at::Tensor& weights = constants_[0];
  const std::int64_t rows = x.numel() / weights.size(0);
  const at::Tensor flat = shaped(x, {rows, weights.size(0)});
  const at::Tensor value = constants_[1].addmm(flat, weights);
  return {shaped(value, {x.size(0), node_.size()}), [rows, back = constants_[2]](const at::Tensor& gradient) {
            return Tensors{shaped(gradient, {rows, back.size(0)}).mm(back)};
          }};
}

NodeResult TorchNode::gather(const Tensors& operands) const {
  const std::int64_t lanes = operands[0].size(0);
  Tensors flat;
  Shape widths;
  for (const at::Tensor& operand : operands) {
    widths.push_back(operand.numel() / lanes);
    flat.push_back(shaped(operand, {lanes, widths.back()}));
  }
  const at::Tensor whole = flat.size() == 1 ? flat[0] : at::cat(flat, 1);
  return {whole.index_select(1, constants_[0]),
          [lanes, widths, width = whole.size(1), indices = constants_[0]](const at::Tensor& gradient) {
            return gradient.new_zeros({lanes, width})
                .index_add_(1, indices, gradient)
                .split_with_sizes(widths, 1);
          }};
}

NodeResult TorchNode::run(const Tensors& operands, std::int64_t lanes, const Smoothing& smoothing) const {
  const auto shape_of = [&](size_t operand) -> const Shape& {
    return graph_.nodes[node_.operands[operand]].shape;
  };
  const auto exact = [&](size_t operand) {
    return shaped(operands[operand], with_lanes(lanes, shape_of(operand)));
  };
  const auto images = [&](const Window& window, float fill, bool pads) {
    return Images(operands[0], shape_of(0), window, node_.shape, fill, pads);
  };
  return std::visit(
      Overloaded{
          [&](const op::Input&) { return NodeResult{}; },
          [&](const op::Literal&) { return NodeResult{constants_[0].expand({lanes, node_.size()})}; },
          [&](const op::Reshape&) {
            return NodeResult{operands[0], [](const at::Tensor& gradient) { return Tensors{gradient}; }};
          },
          [&](const op::Transpose& operation) { return transpose(operation, exact(0)); },
          [&](const op::Gather&) { return gather(operands); },
          [&](const op::Affine&) {
            const at::IntArrayRef shape = operands[0].sizes().slice(1);
            const at::Tensor scale = shaped(constants_[0], shape);
            return NodeResult{shaped(constants_[1], shape).addcmul(operands[0], scale),
                              [scale](const at::Tensor& gradient) { return Tensors{gradient * scale}; }};
          },
          [&](const op::Unary& operation) { return unary(operation, operands[0], smoothing); },
          [&](const op::Step& levels) { return step(levels, operands[0], smoothing); },
          [&](const op::Binary& operation) {
            return binary(operation.kind, operands[0], shaped(operands[1], operands[0].sizes()), smoothing);
          },
          [&](const op::Dense&) { return dense(operands[0]); },
          [&](const op::MatMul&) {
            const at::Tensor left = exact(0);
            const at::Tensor right = exact(1);
            return NodeResult{left.matmul(right), [=](const at::Tensor& gradient) {
                                return Tensors{gradient.matmul(right.mT()), left.mT().matmul(gradient)};
                              }};
          },
          [&](const op::Conv& conv) {
            return convolve(conv, images(conv.window, 0, /*pads=*/true), constants_[0], constants_[1]);
          },
          [&](const op::Pool& operation) {
            const float fill =
                operation.kind == op::Pool::Kind::kSum ? 0 : -std::numeric_limits<float>::infinity();
            return pool(operation, images(operation.window, fill, /*pads=*/false), smoothing);
          },
          [&](const op::Sum&) {
            return NodeResult{exact(0).sum({-1}, true),
                              [shape = with_lanes(lanes, shape_of(0))](const at::Tensor& gradient) {
                                return Tensors{gradient.expand(shape)};
                              }};
          },
          [&](const op::Softmax&) { return softmax(exact(0), smoothing); },
      },
      node_.operation);
}

}  // namespace harrow
