#include "model/onnx/builder.h"

#include <algorithm>
#include <functional>

namespace harrow {
namespace {

using Kind = op::Binary::Kind;

float combine(Kind kind, float left, float right) {
  switch (kind) {
    case Kind::kAdd: return left + right;
    case Kind::kMultiply: return left * right;
    case Kind::kDivide: return left / right;
    case Kind::kMax: break;
  }
  return std::max(left, right);
}

std::int64_t combine(Kind kind, std::int64_t left, std::int64_t right) {
  std::int64_t result = std::max(left, right);
  bool undefined = false;
  if (kind == Kind::kAdd) undefined = __builtin_add_overflow(left, right, &result);
  if (kind == Kind::kMultiply) undefined = __builtin_mul_overflow(left, right, &result);
  if (kind == Kind::kDivide) undefined = right == 0 || (right == -1 && left == INT64_MIN);
  require(!undefined, "integer arithmetic overflows or divides by zero");
  return kind == Kind::kDivide ? left / right : result;
}

template <typename T>
Value fold(Kind kind, const Shape& shape, std::vector<T> left, const std::vector<T>& right) {
  for (size_t i = 0; i < left.size(); ++i) left[i] = combine(kind, left[i], right[i]);
  return Value::of(shape, std::move(left));
}

Value gather_constants(const std::vector<Value>& operands, const std::vector<int>& indices, Shape shape) {
  if (std::ranges::all_of(operands, [](const Value& value) { return value.integers != nullptr; })) {
    Integers all;
    for (const Value& value : operands) all.insert(all.end(), value.integers->begin(), value.integers->end());
    return Value::of(std::move(shape), take(all, indices));
  }
  std::vector<float> all;
  for (const Value& value : operands) {
    const Floats reals = value.as_reals();
    all.insert(all.end(), reals->begin(), reals->end());
  }
  return Value::of(std::move(shape), take(all, indices));
}

}  // namespace

Shape broadcast_shape(const Shape& left, const Shape& right) {
  Shape shape = left.size() >= right.size() ? left : right;
  const Shape& shorter = left.size() >= right.size() ? right : left;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& size = shape[shape.size() - shorter.size() + axis];
    require(size == shorter[axis] || size == 1 || shorter[axis] == 1, "shapes {} and {} do not broadcast",
            to_string(left), to_string(right));
    if (size == 1) size = shorter[axis];
  }
  return shape;
}

Builder::Builder(int inputs) {
  graph_.nodes.push_back({op::Input{}, {}, {inputs}});
}

Value Builder::input() const {
  return {.shape = graph_.nodes[0].shape, .node = 0};
}

Value Builder::emit(Operation operation, const std::vector<Value>& operands, Shape shape) {
  check_shape(shape);
  require(element_count(shape) > 0, "a tensor that depends on the input is empty");
  Node node{std::move(operation), {}, shape};
  for (const Value& operand : operands) {
    node.operands.push_back(operand.constant() ? emit(op::Literal{operand.as_reals()}, {}, operand.shape).node
                                               : operand.node);
  }
  graph_.nodes.push_back(std::move(node));
  return {.shape = std::move(shape), .node = static_cast<int>(graph_.nodes.size()) - 1};
}

Value Builder::reshape(const Value& value, Shape shape) {
  check_shape(shape);
  require(element_count(shape) == value.size(), "cannot reshape {} to {}", to_string(value.shape),
          to_string(shape));
  if (!value.constant() && shape != value.shape) return emit(op::Reshape{}, {value}, std::move(shape));
  Value reshaped = value;
  reshaped.shape = std::move(shape);
  return reshaped;
}

Value Builder::transpose(const Value& value, const Integers& axes) {
  require(std::ranges::is_permutation(axes, sequence(value.rank())), "{} does not permute the axes of {}",
          to_string(axes), to_string(value.shape));
  Shape shape;
  Integers long_axes;
  for (const std::int64_t axis : axes) {
    shape.push_back(value.shape[axis]);
    if (shape.back() != 1) long_axes.push_back(axis);
  }
  if (std::ranges::is_sorted(long_axes)) return reshape(value, shape);
  if (value.constant()) return gather({value}, transpose_indices(value.shape, axes), shape);
  return emit(op::Transpose{axes}, {value}, shape);
}

Value Builder::gather(const std::vector<Value>& operands, std::vector<int> indices, Shape shape) {
  if (std::ranges::all_of(operands, &Value::constant))
    return gather_constants(operands, indices, std::move(shape));
  if (operands.size() == 1 && operands[0].size() == std::ssize(indices) &&
      std::ranges::adjacent_find(indices, std::greater_equal()) == indices.end()) {
    return reshape(operands[0], std::move(shape));
  }
  return emit(op::Gather{std::move(indices)}, operands, std::move(shape));
}

Value Builder::pick(const Value& value, const AxisLists& picks) {
  Shape shape;
  for (const Integers& coordinates : picks) shape.push_back(std::ssize(coordinates));
  check_shape(shape);
  return gather({value}, pick_indices(value.shape, picks), shape);
}

Value Builder::concatenate(const std::vector<Value>& parts, size_t axis) {
  Shape shape = parts.at(0).shape;
  shape.at(axis) = 0;
  for (const Value& part : parts) {
    Shape expected = shape;
    expected[axis] = part.shape.at(axis);
    require(part.shape == expected, "cannot join {} to {}", to_string(part.shape), to_string(parts[0].shape));
    shape[axis] += part.shape[axis];
  }
  check_shape(shape);
  const std::int64_t outer =
      element_count({shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(axis)});
  std::vector<int> indices;
  for (std::int64_t block = 0; block < outer; ++block) {
    std::int64_t start = 0;
    for (const Value& part : parts) {
      const std::int64_t length = part.size() / outer;
      for (std::int64_t i = 0; i < length; ++i)
        indices.push_back(static_cast<int>(start + block * length + i));
      start += part.size();
    }
  }
  return gather(parts, std::move(indices), shape);
}

Value Builder::broadcast(const Value& value, const Shape& shape) {
  if (value.size() == element_count(shape)) return reshape(value, shape);
  check_shape(shape);
  Shape padded = value.shape;
  padded.insert(padded.begin(), shape.size() - padded.size(), 1);
  AxisLists picks;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    picks.push_back(sequence(shape[axis], 0, padded[axis] == 1 ? 0 : 1));
  return gather({value}, pick_indices(padded, picks), shape);
}

Value Builder::binary(Kind kind, const Value& left, const Value& right) {
  if (left.constant() && !right.constant() && kind != Kind::kDivide) return binary(kind, right, left);
  const Shape shape = broadcast_shape(left.shape, right.shape);
  const Value first = broadcast(left, shape);
  const Value second = broadcast(right, shape);
  if (first.integers && second.integers) return fold(kind, shape, *first.integers, *second.integers);
  if (first.constant() && second.constant()) return fold(kind, shape, *first.as_reals(), *second.as_reals());
  if (!second.constant() || kind == Kind::kMax) return emit(op::Binary{kind}, {first, second}, shape);

  const auto filled = [&](float number) { return share(std::vector<float>(first.size(), number)); };
  if (kind == Kind::kAdd) return emit(op::Affine{filled(1), second.as_reals()}, {first}, shape);
  const Value factor = kind == Kind::kDivide ? binary(kind, Value::scalar(1), second) : second;
  return emit(op::Affine{factor.as_reals(), filled(0)}, {first}, shape);
}

Graph Builder::finish(const Value& output) && {
  if (output.node != std::ssize(graph_.nodes) - 1) emit(op::Reshape{}, {output}, output.shape);
  return std::move(graph_);
}

}  // namespace harrow
