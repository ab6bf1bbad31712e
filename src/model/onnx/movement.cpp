// Lowers the operators that make, move or select elements without computing on them.

#include <algorithm>

#include "model/onnx/operator.h"
#include "support/limits.h"

namespace harrow {
namespace {

Shape part_of(const Shape& shape, std::int64_t begin, std::int64_t end) {
  return {shape.begin() + begin, shape.begin() + std::max(begin, end)};
}

/// A position that may count from the back, and may lie past either end.
std::int64_t clamp_position(std::int64_t position, std::int64_t size, std::int64_t low, std::int64_t high) {
  return std::max(low, std::min(position < 0 ? position + size : position, high));
}

Value constant(const Call& call) {
  require(call.attributes.size() == 1, "expected exactly one value");
  const Value* value = call.attribute(call.attributes.begin()->first);
  if (value == nullptr) throw Unsupported("a constant that is not numeric");
  return *value;
}

Value constant_of_shape(const Call& call) {
  const Value* fill = call.attribute("value");
  return call.build.broadcast(fill != nullptr ? call.build.reshape(*fill, {}) : Value::scalar(0),
                              call.input(0).as_integers());
}

Value shape_of(const Call& call) {
  const std::int64_t rank = call.input(0).rank();
  const Shape sizes = part_of(call.input(0).shape, clamp_position(call.integer("start", 0), rank, 0, rank),
                              clamp_position(call.integer("end", rank), rank, 0, rank));
  return Value::of({std::ssize(sizes)}, sizes);
}

Value reshape(const Call& call) {
  const Value& data = call.input(0);
  Shape shape = call.integer_setting("shape", 1, {});
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && call.integer("allowzero", 0) == 0) shape[axis] = data.shape.at(axis);
  }
  if (const auto inferred = std::ranges::find(shape, -1); inferred != shape.end()) {
    *inferred = 1;
    *inferred = data.size() / std::max<std::int64_t>(element_count(shape), 1);
  }
  return call.build.reshape(data, shape);
}

Value flatten_to_matrix(const Call& call) {
  const Value& data = call.input(0);
  const std::int64_t axis = clamp_position(call.integer("axis", 1), data.rank(), 0, data.rank());
  return call.build.reshape(data, {element_count(part_of(data.shape, 0, axis)),
                                   element_count(part_of(data.shape, axis, data.rank()))});
}

Value squeeze(const Call& call) {
  const Value& data = call.input(0);
  Shape shape = data.shape;
  const Integers axes = call.integer_setting("axes", 1, {});
  for (const std::int64_t axis : axes) shape[normalize_axis(axis, data.rank())] = -1;
  std::erase(shape, axes.empty() ? 1 : -1);
  return call.build.reshape(data, shape);
}

Value unsqueeze(const Call& call) {
  const Value& data = call.input(0);
  const Integers axes = call.integer_setting("axes", 1, {});
  Shape shape(data.shape.size() + axes.size(), -1);
  for (const std::int64_t axis : axes) shape[normalize_axis(axis, std::ssize(shape))] = 1;
  size_t next = 0;
  for (std::int64_t& size : shape) {
    if (size < 0) size = data.shape.at(next++);
  }
  return call.build.reshape(data, shape);
}

Value transpose(const Call& call) {
  const std::int64_t rank = call.input(0).rank();
  return call.build.transpose(call.input(0), call.integers("perm", sequence(rank, rank - 1, -1)));
}

Value expand(const Call& call) {
  return call.build.broadcast(call.input(0),
                              broadcast_shape(call.input(0).shape, call.input(1).as_integers()));
}

Value concat(const Call& call) {
  return call.build.concatenate(call.all_inputs(),
                                normalize_axis(call.integer("axis", 1), call.input(0).rank()));
}

Value slice(const Call& call) {
  const Value& data = call.input(0);
  const Integers starts = call.integer_setting("starts", 1, {});
  const Integers ends = call.integer_setting("ends", 2, {});
  const Integers axes = call.integer_setting("axes", 3, sequence(std::ssize(starts)));
  const Integers steps = call.integer_setting("steps", 4, Integers(starts.size(), 1));
  AxisLists picks = whole_axes(data.shape);
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = normalize_axis(axes.at(i), data.rank());
    const std::int64_t size = data.shape[axis];
    const std::int64_t step = std::clamp(steps.at(i), -limits::kElements, limits::kElements);
    require(step != 0, "a step of zero");
    if (size == 0) continue;
    const std::int64_t last = step > 0 ? size : size - 1;
    const std::int64_t end = clamp_position(ends.at(i), size, step > 0 ? 0 : -1, last);
    picks[axis].clear();
    for (std::int64_t at = clamp_position(starts[i], size, 0, last); step > 0 ? at < end : at > end;
         at += step) {
      picks[axis].push_back(at);
    }
  }
  return call.build.pick(data, picks);
}

std::vector<Value> split(const Call& call) {
  const Value& data = call.input(0);
  const size_t axis = normalize_axis(call.integer("axis", 0), data.rank());
  const std::int64_t size = data.shape[axis];
  const auto count = static_cast<std::int64_t>(std::max<size_t>(call.output_count, 1));
  std::vector<Value> parts;
  AxisLists picks = whole_axes(data.shape);
  std::int64_t start = 0;
  for (const std::int64_t length :
       call.integer_setting("split", 1, Integers(count, (size + count - 1) / count))) {
    require(length >= 0, "a part of negative length");
    picks[axis] = sequence(std::min(length, size - start), start);
    start += std::ssize(picks[axis]);
    parts.push_back(call.build.pick(data, picks));
  }
  return parts;
}

Value gather(const Call& call) {
  const Value& data = call.input(0);
  const size_t axis = normalize_axis(call.integer("axis", 0), data.rank());
  AxisLists picks = whole_axes(data.shape);
  picks[axis] = call.input(1).as_integers();
  for (std::int64_t& index : picks[axis]) {
    require(index >= -data.shape[axis] && index < data.shape[axis], "index {} is outside its axis", index);
    if (index < 0) index += data.shape[axis];
  }
  Shape shape = data.shape;
  const auto at = shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  shape.insert(at, call.input(1).shape.begin(), call.input(1).shape.end());
  return call.build.reshape(call.build.pick(data, picks), shape);
}

Value pad(const Call& call) {
  const Value& data = call.input(0);
  require(call.text("mode", "constant") == "constant", "a mode other than constant");
  const Integers pads = call.integer_setting("pads", 1, {});
  const Integers axes = call.integer_setting("axes", 3, sequence(data.rank()));
  AxisLists picks = whole_axes(data.shape);
  Shape shape = data.shape;
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = normalize_axis(axes[i], data.rank());
    const auto amount = [&](size_t at) {
      return std::clamp(pads.at(at), -limits::kElements, limits::kElements);
    };
    shape[axis] += amount(i) + amount(i + axes.size());
    check_shape(shape);
    picks[axis] = sequence(shape[axis], -amount(i));
    std::ranges::replace_if(picks[axis], [&](std::int64_t at) { return at >= data.shape[axis]; }, -1);
  }
  const Value* fill = call.setting("value", 2);
  return call.build.gather(
      {data, fill != nullptr ? call.build.reshape(*fill, {}) : Value::of({}, Integers{0})},
      pick_indices(data.shape, picks), shape);
}

}  // namespace

OperatorTable movement_operators() {
  return {
      {"Concat", single(concat)},
      {"Constant", single(constant)},
      {"ConstantOfShape", single(constant_of_shape)},
      {"Expand", single(expand)},
      {"Flatten", single(flatten_to_matrix)},
      {"Gather", single(gather)},
      {"Pad", single(pad)},
      {"Reshape", single(reshape)},
      {"Shape", single(shape_of)},
      {"Slice", single(slice)},
      {"Split", split},
      {"Squeeze", single(squeeze)},
      {"Transpose", single(transpose)},
      {"Unsqueeze", single(unsqueeze)},
  };
}

}  // namespace harrow
