#include "model/onnx/formula.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace harrow {
namespace {

using Kind = op::Binary::Kind;

Formula whole_power(const Formula& base, std::int64_t exponent) {
  if (exponent == 0) return base.with(base.build().broadcast(Value::integer(1), base->shape));
  if (exponent < 0) return base.with(Value::scalar(1)) / whole_power(base, -exponent);
  if (exponent == 1) return base;
  const Formula half = whole_power(base, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * base;
}

/// Combines the columns of a matrix in pairs, until one is left.
Formula reduce_by_halves(Kind kind, Formula matrix, const Value& neutral) {
  Builder& build = matrix.build();
  for (std::int64_t columns = matrix->shape[1]; columns != 1; columns = matrix->shape[1]) {
    const std::int64_t half = std::max<std::int64_t>((columns + 1) / 2, 1);
    const auto part = [&](std::int64_t first) {
      Integers picks = sequence(half, first);
      std::ranges::replace_if(picks, [&](std::int64_t column) { return column >= columns; }, -1);
      return build.pick_along(matrix, 1, picks, neutral);
    };
    const Value left = part(0);
    matrix = matrix.with(build.binary(kind, left, part(half)));
  }
  return matrix;
}

Formula greatest_of_rows(const Formula& matrix) {
  const std::int64_t rows = matrix->shape[0];
  if (matrix->constant()) {
    return reduce_by_halves(Kind::kMax, matrix,
                            matrix->integers ? Value::integer(INT64_MIN)
                                             : Value::scalar(-std::numeric_limits<float>::infinity()));
  }
  const op::Pool pool{op::Pool::Kind::kMax, {.kernel = {1, matrix->shape[1]}}};
  return matrix.with(
      matrix.build().emit(pool, {matrix.reshape({1, 1, rows, matrix->shape[1]})}, {1, 1, rows, 1}));
}

Formula swap_with_last(const Formula& x, size_t axis) {
  Integers axes = sequence(x->rank());
  std::swap(axes.at(axis), axes.at(axes.size() - 1));
  return x.transpose(axes);
}

Formula swap_last_axes(const Formula& x) {
  return x->rank() < 2 ? x : swap_with_last(x, x->shape.size() - 2);
}

Formula dense(const Formula& x, const Value& weights) {
  Shape shape = x->shape;
  shape.back() = weights.shape[1];
  x.build().reserve({shape.back()});
  return x.with(
      x.build().emit(op::Dense{weights.as_reals(), share(std::vector<float>(shape.back(), 0))}, {x}, shape));
}

Formula batched_product(const Formula& left, const Value& right) {
  Builder& build = left.build();
  const Shape batch = broadcast_shape(part_of(left->shape, 0, left->shape.size() - 2),
                                      part_of(right.shape, 0, right.shape.size() - 2));
  const std::int64_t rows = left->shape.end()[-2];
  const std::int64_t depth = left->shape.back();
  const std::int64_t columns = right.shape.back();
  return left.with(build.emit(op::MatMul{},
                              {build.broadcast(left, joined(batch, {rows, depth})),
                               build.broadcast(right, joined(batch, {depth, columns}))},
                              joined(batch, {rows, columns})));
}

}  // namespace

Formula abs(const Formula& x) {
  return x->integers ? max(x, -x) : x.apply(op::Unary::Kind::kLeakyRelu, -1);
}

Formula power(const Formula& base, const Value& exponent) {
  constexpr float kLargestByProducts = 64;
  if (exponent.constant() && exponent.size() == 1) {
    const float number = exponent.as_scalar();
    const Formula x = base.reshape(broadcast_shape(base->shape, exponent.shape));
    if (number == std::trunc(number) && std::abs(number) <= kLargestByProducts)
      return whole_power(x, static_cast<std::int64_t>(number));
    if (number == 0.5F) return sqrt(x);
    // Above 1 the slope at a base of 0 is 0, for which this would give NaN.
    if (number != std::trunc(number) && number < 1) return exp(log(x) * number);
  }
  const Formula y = base.with(exponent);
  const Formula odd = abs(y - (y * 0.5F).apply(op::Unary::Kind::kTruncate) * 2).step(0, 0, 1);
  const Formula sign = base.step(-2, 0, 0) * odd + 1;
  // This is 1, but for a base of 0, where it is 0 or infinite, and for a root of a negative one, where it is
  // NaN.
  const Formula defined = -(base.step(1, 0, 0) * (y - y.apply(op::Unary::Kind::kTruncate)).step(1, 0, 1)) + 1;
  const Formula edge =
      (defined - base.step(0, 1, 0) * y.step(0, 0, 1)) / (defined - base.step(0, 1, 0) * y.step(1, 0, 0));
  return exp(log(max(abs(base), Value::scalar(std::numeric_limits<float>::min()))) * y) * sign * edge;
}

Formula as_whole(const Formula& x) {
  Value value = x->constant() ? Value::of(x->shape, x->as_integers()) : x;
  value.whole = !value.constant();
  return x.with(std::move(value));
}

Formula compare(const Formula& left, const Value& right, const op::Step& levels) {
  if (!left->constant() || !right.constant())
    return as_whole(left.with(left.build().step(levels, left - right)));
  const Shape shape = broadcast_shape(left->shape, right.shape);
  left.build().reserve(shape);
  const auto order = [&](const auto& first, const auto& second) {
    Integers results(first.size());
    for (size_t i = 0; i < first.size(); ++i) {
      results[i] = static_cast<std::int64_t>(
          levels(first[i] > second[i] ? 1.0F : -static_cast<float>(first[i] < second[i])));
    }
    return left.with(Value::of(shape, std::move(results)));
  };
  const Value first = left.build().broadcast(left, shape);
  const Value second = left.build().broadcast(right, shape);
  return first.integers && second.integers ? order(*first.integers, *second.integers)
                                           : order(*first.as_reals(), *second.as_reals());
}

Formula where(const Formula& condition, const Value& chosen, const Value& otherwise) {
  Builder& build = condition.build();
  if (!condition->constant()) {
    const Value first = build.binary(Kind::kMask, chosen, condition);
    return condition.with(first) + build.binary(Kind::kMask, otherwise, -condition + 1);
  }
  const Shape shape = broadcast_shape(condition->shape, broadcast_shape(chosen.shape, otherwise.shape));
  build.reserve(shape);
  const Integers truths = build.broadcast(condition, shape).as_integers();
  std::vector<int> indices(truths.size());
  for (size_t i = 0; i < indices.size(); ++i)
    indices[i] = static_cast<int>(truths[i] != 0 ? i : i + indices.size());
  return condition.with(
      build.gather({build.broadcast(chosen, shape), build.broadcast(otherwise, shape)}, indices, shape));
}

Formula reduce(Reduction kind, const Formula& x, const Integers& axes) {
  std::vector<bool> reduced(x->shape.size(), false);
  for (const std::int64_t axis : axes) reduced[normalize_axis(axis, x->rank())] = true;
  Integers order = sequence(x->rank());
  std::ranges::stable_partition(order, [&](std::int64_t axis) { return !reduced[axis]; });
  Shape shape = x->shape;
  std::int64_t terms = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    terms *= reduced[axis] ? std::exchange(shape[axis], 1) : 1;
  if (terms == 1) return x;
  const Formula matrix = x.transpose(order).reshape({element_count(shape), terms});
  if (kind == Reduction::kMax) return greatest_of_rows(matrix).reshape(shape);
  if (kind == Reduction::kProduct)
    return reduce_by_halves(Kind::kMultiply, matrix, Value::integer(1)).reshape(shape);
  const Formula sum = x.with(x.build().sum(matrix));
  return (kind == Reduction::kMean ? sum * (1 / static_cast<float>(terms)) : sum).reshape(shape);
}

Formula softmax(const Formula& x, size_t axis) {
  const Formula rows = swap_with_last(x, axis);
  return swap_with_last(x.with(x.build().emit(op::Softmax{}, {rows}, rows->shape)), axis);
}

Formula look_up(const Formula& tables, const Value& indices, bool is_kink) {
  Builder& build = tables.build();
  const Shape& given = tables->shape;
  require(given[1] > 0, "an empty table");
  const Shape shape = {given[0], indices.shape[1], given[2]};
  op::Lookup lookup{given[1], nullptr, is_kink};
  if (indices.constant()) {
    Integers picks;
    for (const Floats values = indices.as_reals(); const float index : *values)
      picks.push_back(std::ssize(picks) / shape[1] * given[1] + lookup.entry_at(index));
    return tables.with(build.pick_along(tables.reshape({given[0] * given[1], given[2]}), 0, picks))
        .reshape(shape);
  }
  if (!tables->constant()) return tables.with(build.emit(lookup, {indices, tables}, shape));
  lookup.tables = tables->as_reals();
  return tables.with(build.emit(lookup, {indices}, shape));
}

Formula take_along(const Formula& x, size_t axis, const Value& indices, bool is_kink) {
  require(indices.rank() == x->rank(), "the indices have another rank than the data");
  Formula data = x;
  for (std::int64_t other = 0; other < x->rank(); ++other) {
    if (std::cmp_not_equal(other, axis)) data = slice(data, other, 0, indices.shape[other]);
  }
  const Formula places = swap_with_last(x.with(indices), axis);
  const std::int64_t rows = element_count(part_of(places->shape, 0, places->shape.size() - 1));
  const Formula taken = look_up(swap_with_last(data, axis).reshape({rows, x->shape[axis], 1}),
                                places.reshape({rows, places->shape.back()}), is_kink);
  return swap_with_last(taken.reshape(places->shape), axis);
}

Formula rank(const Formula& x, size_t axis, std::int64_t count) {
  const Formula rows = swap_with_last(x, axis);
  Shape shape = rows->shape;
  require(count >= 0 && count <= shape.back(), "{} of {} elements", count, shape.back());
  shape.back() = count;
  return as_whole(swap_with_last(x.with(x.build().emit(op::Rank{}, {rows}, shape)), axis));
}

Formula matches(const Formula& x, const Value& keys) {
  return abs(x.reshape(joined(x->shape, {1})) - keys).step(1, 1, 0);
}

Formula slice(const Formula& x, std::int64_t axis, std::int64_t first, std::int64_t count) {
  const size_t along = normalize_axis(axis, x->rank());
  require(first >= 0 && count >= 0 && count <= x->shape[along] - first, "a part lies outside {}",
          to_string(x->shape));
  return x.with(x.build().pick_along(x, along, sequence(count, first)));
}

Formula stack(Builder& build, std::vector<Value> parts, std::int64_t axis) {
  const size_t along = normalize_axis(axis, parts.at(0).rank() + 1);
  for (Value& part : parts)
    part =
        build.reshape(part, joined(joined(part_of(part.shape, 0, along), {1}), part_of(part.shape, along)));
  return {build, build.concatenate(parts, along)};
}

Formula matmul(const Formula& left, const Value& right) {
  require(left->rank() > 0 && right.rank() > 0 &&
              left->shape.back() == right.shape.end()[right.rank() > 1 ? -2 : -1],
          "cannot multiply {} by {}", to_string(left->shape), to_string(right.shape));
  if (right.constant() && right.rank() == 2) return dense(left, right);
  if (left->constant() && left->rank() == 2) {
    const Formula weights = swap_last_axes(left);
    return swap_last_axes(dense(swap_last_axes(left.with(right)), weights));
  }
  if (left->rank() > 1 && right.rank() > 1) return batched_product(left, right);
  const bool row = left->rank() == 1;  // the vector gains an axis, which the result loses again
  const Formula result = row ? matmul(left.reshape({1, left->size()}), right)
                             : matmul(left, left.with(right).reshape({right.size(), 1}));
  Shape shape = result->shape;
  shape.erase(shape.end() - (row && right.rank() > 1 ? 2 : 1));
  return result.reshape(shape);
}

}  // namespace harrow
