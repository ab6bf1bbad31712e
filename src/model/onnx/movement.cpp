// Lowers the operators that move elements by a fixed pattern.

#include <algorithm>

#include "model/onnx/operator.h"
#include "support/limits.h"

namespace harrow {
namespace {

/// A position that may count from the back, and may lie past either end.
std::int64_t clamp_position(std::int64_t position, std::int64_t size, std::int64_t low, std::int64_t high) {
  return std::max(low, std::min(position < 0 ? position + size : position, high));
}

Value reshape(const Call& call) {
  const Value& data = call.input(0);
  Shape shape = call.integer_setting("shape", 1, {});
  if (!data.constant() && !shape.empty() && shape[0] == call.batch && part_of(data.shape, 0, 1) == Shape{1})
    shape[0] = 1;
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
  return call.build.concatenate(call.all_inputs(), call.axis(1));
}

Value slice_by_steps(const Call& call) {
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
    call.build.reserve({size});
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

std::vector<Value> split_tensor(const Call& call) {
  const Value& data = call.input(0);
  const size_t axis = call.axis(0);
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

Value pad(const Call& call) {
  const std::string mode = call.text("mode", "constant");
  require(mode == "constant" || mode == "edge" || mode == "reflect" || mode == "wrap", "an unknown mode");
  const Value& data = call.input(0);
  const Integers pads = call.integer_setting("pads", 1, {});
  const Integers axes = call.integer_setting("axes", 3, sequence(data.rank()));
  AxisLists picks = whole_axes(data.shape);
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = normalize_axis(axes[i], data.rank());
    const std::int64_t size = data.shape[axis];
    const auto amount = [&](size_t at) {
      return std::clamp(pads.at(at), -limits::kElements, limits::kElements);
    };
    require(mode == "constant" || mode == "edge" || std::min(amount(i), amount(i + axes.size())) >= 0,
            "negative pads in mode {}, whose meaning ONNX leaves open", mode);
    call.build.reserve({size + amount(i) + amount(i + axes.size())});
    picks[axis] = sequence(size + amount(i) + amount(i + axes.size()), -amount(i));
    const std::int64_t period = std::max<std::int64_t>(mode == "wrap" ? size : 2 * size - 2, 1);
    for (std::int64_t& at : picks[axis]) {
      if (mode == "edge") at = std::min(std::max<std::int64_t>(at, 0), size - 1);
      if (mode == "wrap" || mode == "reflect") at = (at % period + period) % period;
      if (mode == "reflect") at = std::min(at, period - at);
      if (at >= size) at = -1;
    }
  }
  const Value* fill = call.setting("value", 2);
  return call.build.pick(data, picks, fill != nullptr ? *fill : Value::integer(0));
}

Value tile(const Call& call) {
  const Value& data = call.input(0);
  const Integers repeats = call.input(1).as_integers();
  AxisLists picks;
  for (const std::int64_t size : data.shape) {
    call.build.reserve({size, repeats.at(picks.size())});
    picks.push_back(sequence(size * repeats[picks.size()]));
    for (std::int64_t& at : picks.back()) at %= size;
  }
  return call.build.pick(data, picks);
}

std::int64_t block_size(const Call& call) {
  const std::int64_t block = call.integer("blocksize", 0);
  require(block > 0 && block <= limits::kVariables && call.input(0).rank() == 4,
          "a block size or a rank that does not fit");
  return block;
}

Value depth_to_space(const Call& call) {
  const std::int64_t block = block_size(call);
  const Shape& in = call.input(0).shape;
  const std::int64_t depth = in[1] / (block * block);
  const Formula blocks =
      call.text("mode", "DCR") == "DCR"
          ? call.operand(0).reshape({in[0], block, block, depth, in[2], in[3]}).transpose({0, 3, 4, 1, 5, 2})
          : call.operand(0).reshape({in[0], depth, block, block, in[2], in[3]}).transpose({0, 1, 4, 2, 5, 3});
  return blocks.reshape({in[0], depth, in[2] * block, in[3] * block});
}

Value space_to_depth(const Call& call) {
  const std::int64_t block = block_size(call);
  const Shape& in = call.input(0).shape;
  const Formula blocks = call.operand(0)
                             .reshape({in[0], in[1], in[2] / block, block, in[3] / block, block})
                             .transpose({0, 3, 5, 1, 2, 4});
  return blocks.reshape({in[0], in[1] * block * block, in[2] / block, in[3] / block});
}

Value triangle(const Call& call) {
  const Shape& shape = call.input(0).shape;
  require(shape.size() >= 2, "an operand is no matrix");
  const Formula rows(call.build, Value::of({shape.end()[-2], 1}, sequence(shape.end()[-2])));
  const Formula diagonal = call.has_input(1) ? rows + call.operand(1).reshape({}) : rows;
  const op::Step kept = call.integer("upper", 1) != 0 ? op::Step{1, 1, 0} : op::Step{0, 1, 1};
  return where(compare(diagonal, Value::of({shape.back()}, sequence(shape.back())), kept), call.input(0),
               Value::integer(0));
}

std::vector<Value> dropout(const Call& call) {
  const bool idle = !call.has_input(2) || call.input(2).as_scalar() == 0 ||
                    (call.has_input(1) && call.input(1).as_scalar() == 0);
  require(idle, "training mode");
  if (call.output_count < 2) return {call.input(0)};
  return {call.input(0), call.build.broadcast(Value::integer(1), call.input(0).shape)};
}

}  // namespace

OperatorTable movement_operators() {
  return {
      {"Concat", single(concat)},
      {"DepthToSpace", single(depth_to_space)},
      {"Dropout", dropout},
      {"Expand", single(expand)},
      {"Flatten", single(flatten_to_matrix)},
      {"Identity", single([](const Call& call) { return call.input(0); })},
      {"Pad", single(pad)},
      {"Reshape", single(reshape)},
      {"Slice", single(slice_by_steps)},
      {"SpaceToDepth", single(space_to_depth)},
      {"Split", split_tensor},
      {"Squeeze", single(squeeze)},
      {"Tile", single(tile)},
      {"Transpose", single(transpose)},
      {"Trilu", single(triangle)},
      {"Unsqueeze", single(unsqueeze)},
  };
}

}  // namespace harrow
