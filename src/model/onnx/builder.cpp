#include "model/onnx/builder.h"

#include <algorithm>

#include "model/affine.h"

namespace harrow {
namespace {

using Kind = op::Binary::Kind;

float combine(Kind kind, float left, float right) {
  return op::Binary{kind}(left, right);
}

std::int64_t combine(Kind kind, std::int64_t left, std::int64_t right) {
  std::int64_t result = std::max(left, right);
  bool undefined = false;
  if (kind == Kind::kAdd) undefined = __builtin_add_overflow(left, right, &result);
  if (kind == Kind::kMultiply || kind == Kind::kMask)
    undefined = __builtin_mul_overflow(left, right, &result);
  if (kind == Kind::kDivide) undefined = right == 0 || (right == -1 && left == INT64_MIN);
  require(!undefined, "integer arithmetic overflows or divides by zero");
  return kind == Kind::kDivide ? left / right : result;
}

template <typename T>
Value fold(Kind kind, const Shape& shape, std::vector<T> left, const std::vector<T>& right) {
  for (size_t i = 0; i < left.size(); ++i) left[i] = combine(kind, left[i], right[i]);
  return Value::of(shape, std::move(left));
}

template <typename T>
Value fold_sum(const Shape& shape, const std::vector<T>& terms) {
  std::vector<T> sums(element_count(shape));
  for (size_t i = 0; i < terms.size(); ++i) {
    T& sum = sums[i / (terms.size() / sums.size())];
    sum = combine(Kind::kAdd, sum, terms[i]);
  }
  return Value::of(shape, std::move(sums));
}

template <typename Function>
Value fold_each(const Value& value, const Function& function) {
  std::vector<float> results = *value.as_reals();
  std::ranges::transform(results, results.begin(), function);
  return Value::of(value.shape, std::move(results));
}

Value gather_constants(const std::vector<Value>& operands, const std::vector<int>& indices, Shape shape) {
  if (operands.size() == 1 && operands[0].reals)
    return Value::of(std::move(shape), take(*operands[0].reals, indices));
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

/// By blocks that stay in cache, as most of a transformer's weights come this way.
std::vector<float> transposed_matrix(const std::vector<float>& values, size_t rows) {
  constexpr size_t kBlock = 8;
  std::vector<float> turned(values.size());
  const size_t columns = values.size() / std::max<size_t>(rows, 1);
  for (size_t first = 0; first < columns; first += kBlock) {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = first; column < std::min(first + kBlock, columns); ++column)
        turned[column * rows + row] = values[row * columns + column];
    }
  }
  return turned;
}

/// With axes of size 1 in front.
Shape with_rank(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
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

Builder::Builder(int inputs, std::int64_t room) : room_(room) {
  graph_.nodes.push_back({op::Input{}, {}, {inputs}});
}

Value Builder::input() const {
  return {.shape = graph_.nodes[0].shape, .node = 0};
}

void Builder::check_room(const Shape& shape) const {
  check_shape(shape);
  std::int64_t count = 1;  // the lists of an empty tensor's other axes take room too
  for (const std::int64_t size : shape) count *= std::max<std::int64_t>(size, 1);
  require(count <= room_, "its tensors are too large for the size of its file and inputs");
}

void Builder::reserve(const Shape& shape) {
  check_room(shape);
  room_ -= std::max(element_count(shape), shape.empty() ? 0 : std::ranges::max(shape));
}

Value Builder::emit(Operation operation, const std::vector<Value>& operands, Shape shape) {
  constexpr std::int64_t kRoomOfNode = 64;
  check_room(shape);
  if (element_count(shape) == 0) return Value::of(std::move(shape), std::vector<float>());
  room_ -= kRoomOfNode;
  Node node{std::move(operation), {}, shape};
  for (const Value& operand : operands) {
    require(operand.size() > 0, "an operand is empty");
    node.operands.push_back(operand.constant() ? emit(op::Literal{operand.as_reals()}, {}, operand.shape).node
                                               : operand.node);
  }
  graph_.nodes.push_back(std::move(node));
  return {.shape = std::move(shape), .node = static_cast<int>(graph_.nodes.size()) - 1};
}

Value Builder::reshape(const Value& value, Shape shape) {
  check_room(shape);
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
  if (!value.constant()) return emit(op::Transpose{axes}, {value}, shape);
  reserve(shape);
  if (value.reals && value.rank() == 2)
    return Value::of(shape, transposed_matrix(*value.reals, value.shape[0]));
  return gather({value}, transpose_indices(value.shape, axes), shape);
}

Value Builder::gather(const std::vector<Value>& operands, std::vector<int> indices, Shape shape) {
  if (std::ranges::all_of(operands, &Value::constant))
    return gather_constants(operands, indices, std::move(shape));
  if (indices.empty()) return Value::of(std::move(shape), std::vector<float>());
  std::vector<Value> flat;
  flat.reserve(operands.size());
  for (const Value& operand : operands) flat.push_back(reshape(operand, {operand.size()}));
  return reshape(select(concatenate(flat, 0), 0, {indices.begin(), indices.end()}), std::move(shape));
}

Value Builder::select(const Value& value, size_t axis, const Integers& picks) {
  Shape shape = value.shape;
  shape[axis] = std::ssize(picks);
  if (value.shape[axis] == 1) return stretch(value, shape);
  const auto along = static_cast<std::int64_t>(axis);
  const std::int64_t step = picks.size() > 1 ? picks[1] - picks[0] : 1;
  if (step <= 0 || picks != sequence(shape[axis], picks[0], step))
    return emit(op::Gather{along, {picks.begin(), picks.end()}}, {value}, shape);
  return shape == value.shape ? value : emit(op::Slice{along, picks[0], step}, {value}, shape);
}

Value Builder::select_or_fill(const Value& value, size_t axis, Integers picks, const Value& fill) {
  reserve({std::ssize(picks)});
  const auto filling = [&](std::int64_t count) {
    Shape shape = value.shape;
    shape[axis] = count;
    return stretch(reshape(fill, {}), shape);
  };
  const auto is_fill = [](std::int64_t pick) { return pick < 0; };
  if (std::ranges::none_of(picks, is_fill)) return select(value, axis, picks);
  const auto first = std::ranges::find_if_not(picks, is_fill);
  const auto last = std::find_if(first, picks.end(), is_fill);
  if (first != last && std::all_of(last, picks.end(), is_fill)) {
    return concatenate(
        {filling(first - picks.begin()), select(value, axis, {first, last}), filling(picks.end() - last)},
        axis);
  }
  std::ranges::replace_if(picks, is_fill, value.shape[axis]);
  return select(concatenate({value, filling(1)}, axis), axis, picks);
}

Value Builder::pick(const Value& value, const AxisLists& picks, const Value& fill) {
  Shape shape;
  std::vector<Value> operands = {value};
  for (const Integers& coordinates : picks) {
    shape.push_back(std::ssize(coordinates));
    if (operands.size() == 1 && !coordinates.empty() && std::ranges::min(coordinates) < 0)
      operands.push_back(reshape(fill, {}));
  }
  check_room(shape);
  if (value.constant() || element_count(shape) == 0) {
    reserve(shape);
    return gather(operands, pick_indices(value.shape, picks), shape);
  }
  Value picked = value;
  for (const bool grows : {false, true}) {
    for (size_t axis = 0; axis < picks.size(); ++axis) {
      if (grows == (shape[axis] > value.shape[axis]))
        picked = select_or_fill(picked, axis, picks[axis], fill);
    }
  }
  return picked;
}

Value Builder::pick_along(const Value& value, size_t axis, Integers picks, const Value& fill) {
  AxisLists lists;
  for (size_t other = 0; other < value.shape.size(); ++other)
    lists.push_back(sequence(other == axis ? 0 : value.shape[other]));
  lists.at(axis) = std::move(picks);
  return pick(value, lists, fill);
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
  if (std::ranges::all_of(parts, &Value::constant)) {
    reserve(shape);
    reserve({element_count(part_of(shape, 0, axis)), std::ssize(parts)});
    std::vector<Shape> shapes;
    shapes.reserve(parts.size());
    for (const Value& part : parts) shapes.push_back(part.shape);
    return gather_constants(parts, concat_indices(shapes, axis), shape);
  }
  std::vector<Value> filled = parts;
  std::erase_if(filled, [](const Value& part) { return part.size() == 0; });
  return filled.size() == 1 ? filled[0] : emit(op::Concat{static_cast<std::int64_t>(axis)}, filled, shape);
}

Value Builder::stretch(const Value& value, const Shape& shape) {
  if (value.size() == element_count(shape)) return reshape(value, shape);
  return emit(op::Broadcast{}, {reshape(value, with_rank(value.shape, shape.size()))}, shape);
}

Value Builder::broadcast(const Value& value, const Shape& shape) {
  require(broadcast_shape(value.shape, shape) == shape, "cannot broadcast {} to {}", to_string(value.shape),
          to_string(shape));
  if (!value.constant() || value.size() == element_count(shape)) return stretch(value, shape);
  reserve(shape);
  return gather_constants({value}, broadcast_indices(with_rank(value.shape, shape.size()), shape), shape);
}

Value Builder::unary(const op::Unary& function, const Value& value) {
  if (function.rounds() && value.is_integer()) return value;
  if (const auto division = divisions_.find(value.node); function.rounds() && division != divisions_.end()) {
    const Value divisor = broadcast(division->second[1], value.shape);
    return emit(function, {emit(op::Binary{Kind::kDivide}, {division->second[0], divisor}, value.shape)},
                value.shape);
  }
  if (!value.constant()) return emit(function, {value}, value.shape);
  reserve(value.shape);
  return fold_each(value, function);
}

Value Builder::step(const op::Step& levels, const Value& value) {
  if (!value.constant()) return emit(levels, {value}, value.shape);
  reserve(value.shape);
  return fold_each(value, levels);
}

Value Builder::sum(const Value& value) {
  Shape shape = value.shape;
  shape.at(shape.size() - 1) = 1;
  if (!value.constant()) return emit(op::Sum{}, {value}, shape);
  reserve({std::max(value.size(), element_count(shape))});
  return value.integers ? fold_sum(shape, *value.integers) : fold_sum(shape, *value.as_reals());
}

Value Builder::binary(Kind kind, const Value& left, const Value& right) {
  const bool commutes = kind != Kind::kDivide && kind != Kind::kMask;
  if (left.constant() && !right.constant() && commutes) return binary(kind, right, left);
  const Shape shape = broadcast_shape(left.shape, right.shape);
  if (left.constant() && right.constant()) {
    reserve(shape);
    const Value first = broadcast(left, shape);
    const Value second = broadcast(right, shape);
    return first.integers && second.integers ? fold(kind, shape, *first.integers, *second.integers)
                                             : fold(kind, shape, *first.as_reals(), *second.as_reals());
  }
  const Value first = stretch(left, shape);
  if (right.constant() && kind != Kind::kMax && kind != Kind::kMask &&
      (kind != Kind::kDivide || !divides_exactly_))
    return scale_or_shift(kind, first, right);
  return emit(op::Binary{kind}, {first, stretch(right, shape)}, shape);
}

Value Builder::scale_or_shift(Kind kind, const Value& value, const Value& constant) {
  if (value.size() == 0) return value;
  reserve(constant.shape);
  const Floats given =
      (kind == Kind::kDivide ? binary(kind, Value::scalar(1), constant) : constant).as_reals();
  const Floats other = share(std::vector<float>(given->size(), kind == Kind::kAdd ? 1 : 0));
  const Shape shape = with_rank(constant.shape, value.shape.size());
  Value result =
      emit(compact(kind == Kind::kAdd ? op::Affine{other, given, shape} : op::Affine{given, other, shape}),
           {value}, value.shape);
  if (kind == Kind::kDivide) divisions_[result.node] = {value, constant};
  return result;
}

Graph Builder::finish(const Value& output) && {
  require(output.size() > 0, "the outputs are empty");
  if (output.node != std::ssize(graph_.nodes) - 1) emit(op::Reshape{}, {output}, output.shape);
  return std::move(graph_);
}

}  // namespace harrow
