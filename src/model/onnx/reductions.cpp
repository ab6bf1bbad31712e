// Lowers the operators that combine elements along axes.

#include <algorithm>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

Value reduce(Builder& build, const Value& data, const Integers& axes, bool keep_axes, bool mean) {
  std::vector<bool> reduced(data.shape.size(), false);
  for (const std::int64_t axis : axes) reduced[normalize_axis(axis, data.rank())] = true;
  Integers order = sequence(data.rank());
  std::ranges::stable_partition(order, [&](std::int64_t axis) { return !reduced[axis]; });
  Shape shape;
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    if (!reduced[axis] || keep_axes) shape.push_back(reduced[axis] ? 1 : data.shape[axis]);
  }
  require(data.size() > 0, "an empty tensor");
  const std::int64_t results = element_count(shape);
  const std::int64_t terms = data.size() / results;
  Value sum =
      build.emit(op::Sum{}, {build.reshape(build.transpose(data, order), {results, terms})}, {results, 1});
  if (mean) sum = build.multiply(sum, Value::scalar(1 / static_cast<float>(terms)));
  return build.reshape(sum, shape);
}

Lowering reduction(bool mean) {
  return single([mean](const Call& call) {
    Integers axes = call.integer_setting("axes", 1, {});
    if (axes.empty() && call.integer("noop_with_empty_axes", 0) == 0) axes = sequence(call.input(0).rank());
    return reduce(call.build, call.input(0), axes, call.integer("keepdims", 1) != 0, mean);
  });
}

Value global_average_pool(const Call& call) {
  require(call.input(0).rank() > 2, "an input without spatial axes");
  return reduce(call.build, call.input(0), sequence(call.input(0).rank() - 2, 2), /*keep_axes=*/true,
                /*mean=*/true);
}

Value softmax(const Call& call) {
  const Value& data = call.input(0);
  const bool one_axis = call.opset >= 13;  // before, all axes from `axis` on counted as one
  const size_t axis = normalize_axis(call.integer("axis", one_axis ? -1 : 1), data.rank());
  const auto over_last = [&](const Value& value) {
    return call.build.emit(op::Softmax{}, {value}, value.shape);
  };
  if (one_axis) {
    Integers swapped = sequence(data.rank());
    std::swap(swapped[axis], swapped.back());
    return call.build.transpose(over_last(call.build.transpose(data, swapped)), swapped);
  }
  const auto middle = data.shape.begin() + static_cast<std::ptrdiff_t>(axis);
  const Shape matrix = {element_count({data.shape.begin(), middle}),
                        element_count({middle, data.shape.end()})};
  return call.build.reshape(over_last(call.build.reshape(data, matrix)), data.shape);
}

}  // namespace

OperatorTable reduction_operators() {
  return {
      {"GlobalAveragePool", single(global_average_pool)},
      {"ReduceMean", reduction(/*mean=*/true)},
      {"ReduceSum", reduction(/*mean=*/false)},
      {"Softmax", single(softmax)},
  };
}

}  // namespace harrow
