// Lowers convolution and pooling, over one or two spatial axes.

#include <algorithm>

#include "model/onnx/operator.h"
#include "support/limits.h"

namespace harrow {
namespace {

/// A window laid over a value. One spatial axis counts as two, the first of size 1.
struct Sweep {
  Value input;  // [N,C,H,W]
  Window window;
  Window::Pair pad_after{0, 0};
  Shape output;
};

Window::Pair as_pair(const Integers& values, size_t axes, std::int64_t least) {
  const auto in_range = [&](std::int64_t value) { return value >= least && value <= limits::kVariables; };
  require(values.size() == axes && std::ranges::all_of(values, in_range), "{} does not describe a window",
          to_string(values));
  return {axes == 2 ? values[0] : least, values.back()};
}

/// Settles the padding along one axis, and returns the output's size.
std::int64_t fit_axis(const Call& call, Sweep& sweep, size_t axis) {
  const std::int64_t size = sweep.input.shape[2 + axis];
  const std::int64_t stride = sweep.window.stride[axis];
  const std::int64_t extent = sweep.window.extent(axis);
  std::int64_t& before = sweep.window.pad_before[axis];
  std::int64_t& after = sweep.pad_after[axis];
  if (const std::string mode = call.text("auto_pad", "NOTSET"); mode.starts_with("SAME")) {
    const std::int64_t total = ((size + stride - 1) / stride - 1) * stride + extent - size;
    require(total >= 0 || extent == 1, "automatic padding with a stride longer than the kernel");
    before = std::max<std::int64_t>(mode == "SAME_UPPER" ? total : total + 1, 0) / 2;
    after = std::max<std::int64_t>(total, 0) - before;
  } else if (mode == "VALID") {
    before = after = 0;
  }
  const std::int64_t travel = size + before + after - extent;
  require(travel >= 0, "the kernel is larger than its input");
  const std::int64_t whole = travel / stride + 1;
  // Rounding up adds a window that hangs over the end, unless it would start in the padding.
  const bool overhang =
      call.integer("ceil_mode", 0) != 0 && travel % stride != 0 && whole * stride < size + before;
  return whole + (overhang ? 1 : 0);
}

Sweep plan_sweep(const Call& call, const Integers& kernel) {
  const Value& x = call.input(0);
  require(x.rank() == 3 || x.rank() == 4, "{} spatial axes", x.rank() - 2);
  const size_t axes = x.shape.size() - 2;
  const Integers pads = call.integers("pads", Integers(2 * axes, 0));
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  Sweep sweep{call.build.reshape(x, {x.shape[0], x.shape[1], axes == 2 ? x.shape[2] : 1, x.shape.back()}),
              {as_pair(kernel, axes, 1), as_pair(call.integers("strides", Integers(axes, 1)), axes, 1),
               as_pair(call.integers("dilations", Integers(axes, 1)), axes, 1),
               as_pair({pads.begin(), middle}, axes, 0)},
              as_pair({middle, pads.end()}, axes, 0)};
  sweep.output = {x.shape[0], x.shape[1], fit_axis(call, sweep, 0), fit_axis(call, sweep, 1)};
  return sweep;
}

Value restore_rank(const Call& call, const Value& result) {
  const Shape& shape = result.shape;
  return call.input(0).rank() == 4 ? result : call.build.reshape(result, {shape[0], shape[1], shape[3]});
}

Value convolution(const Call& call) {
  const Value& weights = call.input(1);
  require(weights.rank() > 2, "weights of shape {}", to_string(weights.shape));
  Sweep sweep = plan_sweep(call, {weights.shape.begin() + 2, weights.shape.end()});
  const std::int64_t groups = call.integer("group", 1);
  const std::int64_t outputs = weights.shape[0];
  require(groups > 0 && groups <= outputs && outputs % groups == 0 &&
              weights.shape[1] * groups == sweep.input.shape[1],
          "weights {} do not fit input {}", to_string(weights.shape), to_string(call.input(0).shape));
  const Floats bias = call.has_input(2) ? call.build.reshape(call.input(2), {outputs}).as_reals()
                                        : share(std::vector<float>(outputs, 0));
  sweep.output[1] = outputs;
  return restore_rank(call, call.build.emit(op::Conv{weights.as_reals(), bias, sweep.window, groups},
                                            {sweep.input}, sweep.output));
}

/// Refuses windows that could lie on padding alone.
Value pool(const Call& call, const Sweep& sweep, op::Pool::Kind kind) {
  for (const size_t axis : {0, 1}) {
    require(std::max(sweep.window.pad_before[axis], sweep.pad_after[axis]) < sweep.window.kernel[axis] &&
                sweep.window.dilation[axis] <= sweep.input.shape[2 + axis],
            "padding as large as the kernel");
  }
  return call.build.emit(op::Pool{kind, sweep.window}, {sweep.input}, sweep.output);
}

Value max_pool(const Call& call) {
  return restore_rank(call,
                      pool(call, plan_sweep(call, call.integers("kernel_shape", {})), op::Pool::Kind::kMax));
}

Value average_pool(const Call& call) {
  const Sweep sweep = plan_sweep(call, call.integers("kernel_shape", {}));
  require(sweep.window.dilation == Window::Pair{1, 1}, "dilation");
  const Value sums = pool(call, sweep, op::Pool::Kind::kSum);
  const bool count_padding = call.integer("count_include_pad", 0) != 0;
  const auto counted = [&](size_t axis, std::int64_t position) {
    const std::int64_t before = sweep.window.pad_before[axis];
    const std::int64_t start = position * sweep.window.stride[axis] - before;
    const std::int64_t end = sweep.input.shape[2 + axis] + (count_padding ? sweep.pad_after[axis] : 0);
    return std::min(start + sweep.window.kernel[axis], end) - std::max(start, count_padding ? -before : 0);
  };
  std::vector<float> shares;
  for (std::int64_t row = 0; row < sweep.output[2]; ++row) {
    for (std::int64_t column = 0; column < sweep.output[3]; ++column) {
      shares.push_back(1 / static_cast<float>(counted(0, row) * counted(1, column)));
    }
  }
  return restore_rank(call, call.build.multiply(sums, Value::of({sweep.output[2], sweep.output[3]}, shares)));
}

}  // namespace

OperatorTable window_operators() {
  return {
      {"AveragePool", single(average_pool)},
      {"Conv", single(convolution)},
      {"MaxPool", single(max_pool)},
  };
}

}  // namespace harrow
