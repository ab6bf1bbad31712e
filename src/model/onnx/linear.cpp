// Lowers matrix products.

#include "model/onnx/operator.h"

namespace harrow {
namespace {

Value swap_last_axes(Builder& build, const Value& value) {
  if (value.rank() < 2) return value;
  Integers axes = sequence(value.rank());
  std::swap(axes[axes.size() - 2], axes.back());
  return build.transpose(value, axes);
}

Value dense(Builder& build, const Value& x, const Value& weights) {
  Shape shape = x.shape;
  shape.at(shape.size() - 1) = weights.shape[1];
  return build.emit(op::Dense{weights.as_reals(), share(std::vector<float>(weights.shape[1], 0))}, {x},
                    shape);
}

Value batched_product(Builder& build, const Value& left, const Value& right) {
  const Shape batch = broadcast_shape({left.shape.begin(), left.shape.end() - 2},
                                      {right.shape.begin(), right.shape.end() - 2});
  const auto stacked = [&](std::int64_t rows, std::int64_t columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const std::int64_t rows = left.shape.end()[-2];
  const std::int64_t depth = left.shape.back();
  const std::int64_t columns = right.shape.back();
  return build.emit(
      op::MatMul{},
      {build.broadcast(left, stacked(rows, depth)), build.broadcast(right, stacked(depth, columns))},
      stacked(rows, columns));
}

/// NumPy's matmul.
Value product(Builder& build, const Value& left, const Value& right) {
  require(left.rank() > 0 && right.rank() > 0 &&
              left.shape.back() == right.shape.end()[right.rank() > 1 ? -2 : -1],
          "cannot multiply {} by {}", to_string(left.shape), to_string(right.shape));
  if (right.constant() && right.rank() == 2) return dense(build, left, right);
  if (left.constant() && left.rank() == 2) {
    return swap_last_axes(build, dense(build, swap_last_axes(build, right), swap_last_axes(build, left)));
  }
  if (left.rank() > 1 && right.rank() > 1) return batched_product(build, left, right);
  const bool row = left.rank() == 1;  // the vector gains an axis, which the result loses again
  const Value result = row ? product(build, build.reshape(left, {1, left.size()}), right)
                           : product(build, left, build.reshape(right, {right.size(), 1}));
  Shape shape = result.shape;
  shape.erase(shape.end() - (row && right.rank() > 1 ? 2 : 1));
  return build.reshape(result, shape);
}

Value gemm(const Call& call) {
  Builder& build = call.build;
  const auto operand = [&](size_t position, const char* transposed) {
    require(call.input(position).rank() == 2, "an operand is no matrix");
    return call.integer(transposed, 0) != 0 ? swap_last_axes(build, call.input(position))
                                            : call.input(position);
  };
  const auto scaled = [&](const Value& value, const char* factor) {
    return call.real(factor, 1) == 1 ? value : build.multiply(value, Value::scalar(call.real(factor, 1)));
  };
  const Value result = scaled(product(build, operand(0, "transA"), operand(1, "transB")), "alpha");
  return call.has_input(2) ? build.add(result, scaled(call.input(2), "beta")) : result;
}

}  // namespace

OperatorTable linear_operators() {
  return {
      {"Gemm", single(gemm)},
      {"MatMul", single([](const Call& call) { return product(call.build, call.input(0), call.input(1)); })},
  };
}

}  // namespace harrow
