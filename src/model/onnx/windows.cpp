// Lowers convolution and pooling. What the graph's own layers cannot do becomes a sum over patches.

#include <algorithm>
#include <limits>

#include "model/onnx/sliding_kernel.h"
#include "support/limits.h"

namespace harrow {
namespace {

std::int64_t groups_of(const Call& call, std::int64_t channels) {
  const std::int64_t groups = call.integer("group", 1);
  require(groups > 0 && groups <= channels && channels % groups == 0,
          "{} channels do not fall into {} groups", channels, groups);
  return groups;
}

/// `weights` is [outputs, inputs / groups, kernel...].
Value convolve(const Call& call, const SlidingKernel& sliding, const Formula& x, const Formula& weights) {
  const std::int64_t outputs = weights->shape[0];
  const std::int64_t groups = groups_of(call, outputs);
  require(weights->shape[1] * groups == x->shape[1], "weights {} do not fit input {}",
          to_string(weights->shape), to_string(x->shape));
  const Formula bias = call.has_input(2) ? call.operand(2).reshape({outputs})
                                         : x.with(call.build.broadcast(Value::scalar(0), {outputs}));
  if (sliding.is_planar() && weights->constant() && bias->constant()) {
    return sliding.apply(op::Conv{weights->as_reals(), bias->as_reals(), sliding.window(), groups}, x,
                         outputs);
  }
  const Formula patches = sliding.patches(x, 0);
  const std::int64_t pixels = patches->shape[2];
  const std::int64_t depth = weights->size() / outputs;
  const Formula columns = patches.transpose({0, 1, 3, 2}).reshape({x->shape[0], groups, depth, pixels});
  const Formula rows =
      weights.reshape(groups == 1 ? Shape{outputs, depth} : Shape{groups, outputs / groups, depth});
  const Formula products = matmul(rows, columns).reshape({x->shape[0], outputs, pixels});
  return (products + bias.reshape({outputs, 1}))
      .reshape(joined({x->shape[0], outputs}, sliding.each(&Slide::output)));
}

Value convolution(const Call& call) {
  return convolve(call, plan_sliding(call, part_of(call.input(1).shape, 2)), call.operand(0),
                  call.operand(1));
}

/// Settles the padding that a transposed convolution cuts off, and its output.
void fit_transposed(const Call& call, size_t axis, Slide& slide) {
  const size_t axes = call.input(0).shape.size() - 2;
  const auto setting = [&](const Integers& values) {
    return std::clamp<std::int64_t>(values.at(values.size() - axes + axis), 0, limits::kElements);
  };
  const std::int64_t full = (slide.input - 1) * slide.stride + slide.extent() +
                            setting(call.integers("output_padding", Integers(axes, 0)));
  const std::string mode = call.text("auto_pad", "NOTSET");
  if (call.attribute("output_shape") == nullptr && !mode.starts_with("SAME")) {
    slide.output = full - slide.before - slide.after;
    return;
  }
  slide.output =
      setting(call.integers("output_shape", Integers(axes, std::min(slide.input * slide.stride, full))));
  const std::int64_t total = std::max<std::int64_t>(full - slide.output, 0);
  slide.before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
}

/// A convolution with the mirrored kernel, over the input spread out with zeros.
Value transposed_convolution(const Call& call) {
  const Formula weights = call.operand(1);
  const Shape kernel = part_of(weights->shape, 2);
  SlidingKernel sliding = read_sliding(call, kernel);
  AxisLists spread = whole_axes(part_of(call.input(0).shape, 0, 2));
  AxisLists mirrored = whole_axes(part_of(weights->shape, 0, 2));
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    Slide& slide = sliding.slides[axis];
    fit_transposed(call, axis, slide);
    require(slide.output > 0, "the padding leaves no output");
    call.build.reserve({slide.output + slide.extent() - 1});
    for (std::int64_t& at : spread.emplace_back(
             sequence(slide.output + slide.extent() - 1, slide.before + 1 - slide.extent()))) {
      at = at % slide.stride == 0 && at / slide.stride < slide.input ? at / slide.stride : -1;
    }
    mirrored.push_back(sequence(slide.kernel, slide.kernel - 1, -1));
    slide = {.input = std::ssize(spread.back()),
             .kernel = slide.kernel,
             .dilation = slide.dilation,
             .output = slide.output};
  }
  const std::int64_t groups = groups_of(call, weights->shape[0]);
  const std::int64_t depth = weights->shape[0] / groups;
  const Formula turned = weights.with(call.build.pick(weights, mirrored))
                             .reshape({groups, depth, weights->shape[1], element_count(kernel)})
                             .transpose({0, 2, 1, 3})
                             .reshape(joined({groups * weights->shape[1], depth}, kernel));
  return convolve(call, sliding, weights.with(call.build.pick(call.input(0), spread)), turned);
}

Formula pool(const SlidingKernel& sliding, const Formula& x, op::Pool::Kind kind) {
  const bool greatest = kind == op::Pool::Kind::kMax;
  const auto is_plain = [&](const Slide& slide) {  // no window lies on padding alone
    return std::max(slide.before, slide.after) < slide.kernel &&
           slide.dilation <= (greatest ? slide.input : 1);
  };
  if (sliding.is_planar() && std::ranges::all_of(sliding.slides, is_plain))
    return sliding.apply(op::Pool{kind, sliding.window()}, x, x->shape[1]);
  const Formula patches = sliding.patches(x, greatest ? std::numeric_limits<float>::lowest() : 0);
  return reduce(greatest ? Reduction::kMax : Reduction::kSum, patches, {3})
      .reshape(joined(part_of(x->shape, 0, 2), sliding.each(&Slide::output)));
}

SlidingKernel plan_pool(const Call& call) {
  return plan_sliding(call, call.integers("kernel_shape", {}));
}

Value average_pool(const Call& call) {
  const SlidingKernel sliding = plan_pool(call);
  const bool count_padding = call.integer("count_include_pad", 0) != 0;
  const bool count_overhang = count_padding && call.opset < 19;  // as ONNX Runtime does
  Formula counts(call.build, Value::scalar(1));
  for (const Slide& slide : sliding.slides) {
    call.build.reserve({slide.output, slide.kernel});
    std::vector<float> along(slide.output);
    for (std::int64_t i = 0; i < slide.output * slide.kernel; ++i) {
      const std::int64_t at = slide.source(i / slide.kernel, i % slide.kernel);
      const bool counted = count_padding ? at < slide.input + slide.after : at >= 0 && at < slide.input;
      along[i / slide.kernel] += counted || count_overhang ? 1 : 0;
    }
    counts = counts.reshape(joined(counts->shape, {1})) * Value::of({slide.output}, along);
  }
  return pool(sliding, call.operand(0), op::Pool::Kind::kSum) / counts;
}

Value lp_pool(const Call& call) {
  const auto p = static_cast<float>(call.integer("p", 2));
  return power(pool(plan_pool(call), power(abs(call.operand(0)), Value::scalar(p)), op::Pool::Kind::kSum),
               Value::scalar(1 / p));
}

}  // namespace

OperatorTable window_operators() {
  return {
      {"AveragePool", single(average_pool)},
      {"Conv", single(convolution)},
      {"ConvTranspose", single(transposed_convolution)},
      {"LpPool", single(lp_pool)},
      {"MaxPool", single([](const Call& call) -> Value {
         return pool(plan_pool(call), call.operand(0), op::Pool::Kind::kMax);
       })},
  };
}

}  // namespace harrow
