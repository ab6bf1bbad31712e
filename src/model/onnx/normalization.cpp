// Lowers the normalization layers.

#include <algorithm>

#include "model/layers.h"
#include "model/onnx/operator.h"

namespace harrow {
namespace {

using enum Reduction;

Integers axes_from(size_t first, const Value& x) {
  return sequence(std::ssize(part_of(x.shape, first)), static_cast<std::int64_t>(first));
}

Formula inverse_root(const Call& call, const Formula& variance) {
  return variance.with(Value::scalar(1)) / sqrt(variance + call.real("epsilon", 1e-5F));
}

Formula inverse_deviation(const Call& call, const Formula& centred, const Integers& axes) {
  return inverse_root(call, reduce(kMean, centred * centred, axes));
}

/// Over all axes from `first` on.
Formula standardize(const Call& call, const Formula& x, size_t first) {
  if (x->constant()) {
    const Formula centred = x - reduce(kMean, x, axes_from(first, x));
    return centred * inverse_deviation(call, centred, axes_from(first, x));
  }
  const Shape rows = joined(part_of(x->shape, 0, first), {element_count(part_of(x->shape, first))});
  call.build.reserve({2, rows.back()});
  return x
      .with(call.build.emit(plain_normalization(call.real("epsilon", 1e-5F), rows.back()), {x.reshape(rows)},
                            rows))
      .reshape(x->shape);
}

/// An input that has one number for each entry of the second axis, shaped to broadcast against `x`.
Formula by_channel(const Call& call, size_t position, const Value& x) {
  Shape shape = joined({1}, call.input(position).shape);
  shape.resize(std::max(x.shape.size(), shape.size()), 1);
  return call.operand(position).reshape(shape);
}

Value batch_normalization(const Call& call) {
  require(call.integer("training_mode", 0) == 0, "training mode");
  const Formula x = call.operand(0);
  const Formula scale = by_channel(call, 1, x) / sqrt(by_channel(call, 4, x) + call.real("epsilon", 1e-5F));
  const Formula shift = by_channel(call, 2, x) - by_channel(call, 3, x) * scale;
  return (x * scale + shift).reshape(x->shape);
}

Value instance_normalization(const Call& call) {
  const Formula x = call.operand(0);
  return standardize(call, x, 2) * by_channel(call, 1, x) + by_channel(call, 2, x);
}

/// Opset 18 has a scale and a bias for each group, and opset 21 for each channel.
Value group_normalization(const Call& call) {
  const Formula x = call.operand(0);
  const std::int64_t groups = call.integer("num_groups", 0);
  require(groups > 0 && x->rank() > 1 && x->size() > 0, "no groups");
  Formula result = standardize(call, x.reshape({x->shape[0], groups, x->size() / x->shape[0] / groups}), 2);
  if (call.input(1).size() == x->shape[1]) result = result.reshape(x->shape);
  return (result * by_channel(call, 1, result) + by_channel(call, 2, result)).reshape(x->shape);
}

std::vector<Value> layer_normalization(const Call& call) {
  const Formula x = call.operand(0);
  const Formula scaled = standardize(call, x, call.axis(-1)) * call.input(1);
  const Formula result = call.has_input(2) ? scaled + call.input(2) : scaled;
  if (call.output_count < 2) return {result};
  const Integers axes = axes_from(call.axis(-1), x);
  const Formula mean = reduce(kMean, x, axes);
  return {result, mean, inverse_deviation(call, x - mean, axes)};
}

Value rms_normalization(const Call& call) {
  const Formula x = call.operand(0);
  return x * inverse_root(call, reduce(kMean, x * x, axes_from(call.axis(-1), x))) * call.input(1);
}

Value mean_variance_normalization(const Call& call) {
  const Integers axes = call.integers("axes", {0, 2, 3});
  const Formula centred = call.operand(0) - reduce(kMean, call.operand(0), axes);
  return centred / (sqrt(reduce(kMean, centred * centred, axes)) + 1e-9F);
}

Value lp_normalization(const Call& call) {
  const Formula x = call.operand(0);
  const Integers axes = {call.integer("axis", -1)};
  const Formula norm =
      call.integer("p", 2) == 1 ? reduce(kSum, abs(x), axes) : sqrt(reduce(kSum, x * x, axes));
  return x / max(norm, Value::scalar(1e-30F));
}

Value local_response_normalization(const Call& call) {
  const Formula x = call.operand(0);
  const std::int64_t size = call.integer("size", 0);
  const std::int64_t channels = x->shape.at(1);
  call.build.reserve({channels, size});
  Integers picks;
  for (std::int64_t i = 0; i < channels * size; ++i) {
    const std::int64_t channel = i / size + i % size - (size - 1) / 2;
    picks.push_back(channel < channels ? channel : -1);
  }
  const Formula squares = x.with(call.build.pick_along(x * x, 1, picks))
                              .reshape(joined({x->shape[0], channels, size}, part_of(x->shape, 2)));
  const Formula energy =
      reduce(kMean, squares, {2}).reshape(x->shape) * call.real("alpha", 1e-4F) + call.real("bias", 1);
  return x * power(energy, Value::scalar(-call.real("beta", 0.75F)));
}

}  // namespace

OperatorTable normalization_operators() {
  return {
      {"BatchNormalization", single(batch_normalization)},
      {"GroupNormalization", single(group_normalization)},
      {"InstanceNormalization", single(instance_normalization)},
      {"LRN", single(local_response_normalization)},
      {"LayerNormalization", layer_normalization},
      {"LpNormalization", single(lp_normalization)},
      {"MeanVarianceNormalization", single(mean_variance_normalization)},
      {"RMSNormalization", single(rms_normalization)},
  };
}

}  // namespace harrow
