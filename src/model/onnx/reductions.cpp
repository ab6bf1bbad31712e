// Lowers the operators that combine elements along axes.

#include <algorithm>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

using enum Reduction;

/// The reduced axes remain with size 1.
using Reduce = Formula (*)(const Formula&, const Integers&);

Formula drop_axes(const Call& call, const Formula& result, const Integers& axes) {
  if (call.integer("keepdims", 1) != 0) return result;
  Shape shape = result->shape;
  for (const std::int64_t axis : axes) shape[normalize_axis(axis, result->rank())] = -1;
  std::erase(shape, -1);
  return result.reshape(shape);
}

Lowering reduction(Reduce combine, bool keeps_integers = true) {
  return single([=](const Call& call) -> Value {
    Integers axes = call.integer_setting("axes", 1, {});
    if (axes.empty() && call.integer("noop_with_empty_axes", 0) == 0) axes = sequence(call.input(0).rank());
    const Formula result = drop_axes(call, combine(call.operand(0), axes), axes);
    return call.input(0).is_integer() && !keeps_integers ? as_whole(result.apply(op::Unary::Kind::kTruncate))
                                                         : result;
  });
}

template <Reduction kKind>
Formula plain(const Formula& x, const Integers& axes) {
  return reduce(kKind, x, axes);
}

Formula least(const Formula& x, const Integers& axes) {
  return -reduce(kMax, -x, axes);
}

Formula log_sum_exp(const Formula& x, const Integers& axes) {
  const Formula top = reduce(kMax, x, axes);
  return log(reduce(kSum, exp(x - top), axes)) + top;
}

Lowering global_pool(Reduce combine) {
  return single([combine](const Call& call) -> Value {
    require(call.input(0).rank() > 2, "an input without spatial axes");
    return combine(call.operand(0), sequence(call.input(0).rank() - 2, 2));
  });
}

/// The numbers from `first`, `step` apart, along `axis` of a value like `x`.
Value ramp(const Formula& x, size_t axis, std::int64_t first, std::int64_t step) {
  Shape shape(x->shape.size(), 1);
  shape[axis] = x->shape[axis];
  return Value::of(shape, sequence(shape[axis], first, step));
}

Formula index_of_greatest(const Formula& x, size_t axis, bool last) {
  const Integers axes = {static_cast<std::int64_t>(axis)};
  const Formula reaches = compare(x, reduce(kMax, x, axes), {0, 1, 1});
  if (last) return as_whole(reduce(kMax, reaches * ramp(x, axis, 0, 1), axes));
  return as_whole(-reduce(kMax, reaches * ramp(x, axis, x->shape[axis], -1), axes) +
                  Value::integer(x->shape[axis]));
}

Lowering extreme_index(bool greatest) {
  return single([greatest](const Call& call) -> Value {
    const Formula index = index_of_greatest(greatest ? call.operand(0) : -call.operand(0), call.axis(0),
                                            call.integer("select_last_index", 0) != 0);
    return as_whole(drop_axes(call, index, {call.integer("axis", 0)}));
  });
}

/// For Softmax and its kin. Before opset 13, all axes from `axis` on counted as one.
Lowering distribution(Formula (*along)(const Formula&, size_t)) {
  return single([along](const Call& call) -> Value {
    const Formula x = call.operand(0);
    if (call.opset >= 13) return along(x, call.axis(-1));
    const size_t axis = call.axis(1);
    return along(
               x.reshape({element_count(part_of(x->shape, 0, axis)), element_count(part_of(x->shape, axis))}),
               1)
        .reshape(x->shape);
  });
}

Formula log_softmax(const Formula& x, size_t axis) {
  const Integers axes = {static_cast<std::int64_t>(axis)};
  const Formula lowered = x - reduce(kMax, x, axes);
  return lowered - log(reduce(kSum, exp(lowered), axes));
}

Formula hardmax(const Formula& x, size_t axis) {
  return abs(index_of_greatest(x, axis, /*last=*/false) - ramp(x, axis, 0, 1)).step(1, 1, 0);
}

/// Each round adds the sums from twice as far back.
Value cumulative_sum(const Call& call) {
  Formula sums = call.operand(0);
  const size_t axis = normalize_axis(call.input(1).as_integer(), sums->rank());
  const std::int64_t size = sums->shape[axis];
  const auto shifted = [&](std::int64_t distance) {
    Integers picks = sequence(size, call.integer("reverse", 0) != 0 ? distance : -distance);
    std::ranges::replace_if(picks, [&](std::int64_t at) { return at >= size; }, -1);
    return sums.with(call.build.pick_along(sums, axis, picks));
  };
  if (call.integer("exclusive", 0) != 0) sums = shifted(1);
  for (std::int64_t distance = 1; distance < size; distance *= 2) sums = sums + shifted(distance);
  return sums;
}

}  // namespace

OperatorTable reduction_operators() {
  return {
      {"ArgMax", extreme_index(/*greatest=*/true)},
      {"ArgMin", extreme_index(/*greatest=*/false)},
      {"CumSum", single(cumulative_sum)},
      {"GlobalAveragePool", global_pool(plain<kMean>)},
      {"GlobalMaxPool", global_pool(plain<kMax>)},
      {"Hardmax", distribution(hardmax)},
      {"LogSoftmax", distribution(log_softmax)},
      {"ReduceL1",
       reduction([](const Formula& x, const Integers& axes) { return reduce(kSum, abs(x), axes); })},
      {"ReduceL2",
       reduction([](const Formula& x, const Integers& axes) { return sqrt(reduce(kSum, x * x, axes)); },
                 /*keeps_integers=*/false)},
      {"ReduceLogSum",
       reduction([](const Formula& x, const Integers& axes) { return log(reduce(kSum, x, axes)); })},
      {"ReduceLogSumExp", reduction(log_sum_exp)},
      {"ReduceMax", reduction(plain<kMax>)},
      {"ReduceMean", reduction(plain<kMean>, /*keeps_integers=*/false)},
      {"ReduceMin", reduction(least)},
      {"ReduceProd", reduction(plain<kProduct>)},
      {"ReduceSum", reduction(plain<kSum>)},
      {"ReduceSumSquare",
       reduction([](const Formula& x, const Integers& axes) { return reduce(kSum, x * x, axes); })},
      {"Softmax", distribution(softmax)},
  };
}

}  // namespace harrow
