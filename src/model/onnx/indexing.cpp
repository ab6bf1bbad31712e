// Lowers the operators that read or write elements at given indices.

#include <algorithm>
#include <numeric>

#include "model/onnx/operator.h"

namespace harrow {
namespace {

std::int64_t checked_index(std::int64_t index, std::int64_t size) {
  require(index >= -size && index < size, "index {} is outside its axis", index);
  return index < 0 ? index + size : index;
}

/// Adds a last axis of `size`, which is 1 at each index, counted from either end, and else 0.
Formula one_hot(const Formula& indices, std::int64_t size) {
  indices.build().reserve({size});
  const Formula index =
      as_whole(indices.apply(op::Unary::Kind::kTruncate)).reshape(joined(indices->shape, {1}));
  const Formula from_front = index + compare(index, Value::integer(0), {1, 0, 0}) * Value::integer(size);
  return as_whole(abs(from_front - Value::of({size}, sequence(size))).step(1, 1, 0));
}

Value gather(const Call& call) {
  const Formula data = call.operand(0);
  const Formula indices = call.operand(1);
  const size_t axis = call.axis(0);
  const Shape outer = part_of(data->shape, 0, axis);
  const Shape inner = part_of(data->shape, axis + 1);
  const Shape shape = joined(joined(outer, indices->shape), inner);
  const std::int64_t size = data->shape[axis];
  if (!indices->constant()) {
    const Formula places = indices.apply(op::Unary::Kind::kTruncate).reshape({1, indices->size()});
    const std::int64_t tables = element_count(outer);
    return look_up(data.reshape({tables, size, element_count(inner)}),
                   call.build.broadcast(places, {tables, indices->size()}), /*is_kink=*/true)
        .reshape(shape);
  }
  Integers picks = indices->as_integers();
  for (std::int64_t& index : picks) index = checked_index(index, size);
  return call.build.reshape(call.build.pick_along(data, axis, std::move(picks)), shape);
}

/// For GatherElements and ScatterElements: the place in the data of each of the indices.
std::vector<int> element_places(const Call& call) {
  const Shape& shape = call.input(0).shape;
  const Value& indices = call.input(1);
  const size_t axis = call.axis(0);
  require(indices.shape.size() == shape.size(), "the indices have another rank than the data");
  call.build.reserve(indices.shape);
  AxisLists grid = whole_axes(indices.shape);
  std::ranges::fill(grid[axis], 0);
  for (size_t other = 0; other < shape.size(); ++other) {
    require(other == axis || indices.shape[other] <= shape[other], "the indices are larger than the data");
  }
  std::vector<int> places = pick_indices(shape, grid);
  const Integers values = indices.as_integers();
  const std::int64_t stride = element_count(part_of(shape, axis + 1));
  for (size_t i = 0; i < places.size(); ++i)
    places[i] += static_cast<int>(checked_index(values[i], shape[axis]) * stride);
  return places;
}

Value gather_elements(const Call& call) {
  const Formula data = call.operand(0);
  const Value& indices = call.input(1);
  if (indices.constant()) return call.build.gather({data}, element_places(call), indices.shape);
  return take_along(data, call.axis(0), indices, /*is_kink=*/true);
}

/// For GatherND and ScatterND: the places in the data of the slices that the indices name, and their shape.
std::pair<std::vector<int>, Shape> slice_places(const Call& call) {
  const Shape& data = call.input(0).shape;
  const Value& indices = call.input(1);
  const auto batch = static_cast<size_t>(call.integer("batch_dims", 0));
  require(batch < indices.shape.size() && indices.shape.back() > 0 &&
              batch + indices.shape.back() <= data.size() &&
              part_of(data, 0, batch) == part_of(indices.shape, 0, batch),
          "indices {} do not fit data {}", to_string(indices.shape), to_string(data));
  const auto depth = static_cast<size_t>(indices.shape.back());
  const Shape slice = part_of(data, batch + depth);
  const Shape shape = joined(part_of(indices.shape, 0, indices.shape.size() - 1), slice);
  call.build.reserve(shape);
  const Integers values = indices.as_integers();
  const auto per_batch = static_cast<size_t>(element_count(part_of(indices.shape, batch)));
  const std::int64_t length = element_count(slice);
  std::vector<int> places;
  for (size_t at = 0; at < values.size(); at += depth) {
    auto place = static_cast<std::int64_t>(at / per_batch);
    for (size_t i = 0; i < depth; ++i)
      place = place * data[batch + i] + checked_index(values[at + i], data[batch + i]);
    for (std::int64_t i = 0; i < length; ++i) places.push_back(static_cast<int>(place * length + i));
  }
  return {std::move(places), shape};
}

/// GatherND at computed indices, as one lookup in the axes that they name.
Value look_up_slices(const Call& call) {
  const Formula data = call.operand(0);
  const Formula indices = call.operand(1);
  require(call.integer("batch_dims", 0) == 0 && indices->rank() > 0 && indices->shape.back() <= data->rank(),
          "computed indices {} into {}", to_string(indices->shape), to_string(data->shape));
  const auto depth = static_cast<size_t>(indices->shape.back());
  Formula places = data.with(Value::scalar(0));
  for (size_t axis = 0; axis < depth; ++axis) {
    const Formula index = slice(indices, -1, static_cast<std::int64_t>(axis), 1);
    places = (places + index.step(1, 0, 0)) * static_cast<float>(data->shape[axis]) + index;
  }
  const Shape rest = part_of(data->shape, depth);
  return look_up(data.reshape({1, element_count(part_of(data->shape, 0, depth)), element_count(rest)}),
                 places.reshape({1, places->size()}), /*is_kink=*/depth == 1)
      .reshape(joined(part_of(indices->shape, 0, indices->shape.size() - 1), rest));
}

Value gather_slices(const Call& call) {
  if (!call.input(1).constant()) return look_up_slices(call);
  auto [places, shape] = slice_places(call);
  return call.build.gather({call.input(0)}, std::move(places), shape);
}

Formula combine(const std::string& reduction, const Formula& kept, const Value& update) {
  if (reduction == "add") return kept + update;
  if (reduction == "mul") return kept * update;
  require(reduction == "max" || reduction == "min", "an unknown reduction");
  return reduction == "max" ? max(kept, update) : min(kept, update);
}

/// Writes the updates to `places`. With a reduction, those to one place take turns.
Value scatter(const Call& call, const std::vector<int>& places) {
  const std::string reduction = call.text("reduction", "none");
  const Value& updates = call.input(2);
  require(updates.size() == std::ssize(places), "the updates do not fit the indices");
  Formula data = call.operand(0);
  const auto size = static_cast<int>(data->size());
  std::vector<int> waiting(places.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  while (!waiting.empty()) {
    call.build.reserve({size + std::ssize(waiting)});
    std::vector<int> sources(size);
    std::iota(sources.begin(), sources.end(), 0);
    std::vector<int> written;
    std::vector<int> taken;
    for (const int update : std::exchange(waiting, {})) {
      if (reduction != "none" && sources[places[update]] >= size) {
        waiting.push_back(update);
        continue;
      }
      sources[places[update]] = size + static_cast<int>(taken.size());
      written.push_back(places[update]);
      taken.push_back(update);
    }
    const Shape turn = {std::ssize(taken)};
    Value results = call.build.gather({updates}, taken, turn);
    if (reduction != "none")
      results = combine(reduction, data.with(call.build.gather({data}, written, turn)), results);
    data = data.with(call.build.gather({data, results}, std::move(sources), data->shape));
  }
  return data;
}

/// With indices that depend on the input, as where a margin masks its target's score. Each entry along the
/// axis takes one pass over the data.
Value scatter_along(const Call& call) {
  if (call.input(1).constant()) return scatter(call, element_places(call));
  Formula data = call.operand(0);
  const auto axis = static_cast<std::int64_t>(normalize_axis(call.integer("axis", 0), data->rank()));
  const std::string reduction = call.text("reduction", "none");
  Shape whole = call.input(1).shape;
  require(std::ssize(whole) == data->rank() && whole == call.input(2).shape,
          "the updates do not fit the indices");
  const std::int64_t count = std::exchange(whole[axis], data->shape[axis]);
  require(whole == data->shape, "indices that depend on the input cover only a part of the other axes");
  Shape line(whole.size(), 1);
  line[axis] = whole[axis];
  for (std::int64_t entry = 0; entry < count; ++entry) {
    const Formula index = slice(call.operand(1), axis, entry, 1);
    const auto is_at = [&](std::int64_t first) {
      return compare(index, Value::of(line, sequence(whole[axis], first)), {0, 1, 0});
    };
    const Formula update = slice(call.operand(2), axis, entry, 1);
    data = where(is_at(0) + is_at(-whole[axis]),
                 reduction == "none" ? update : combine(reduction, data, update), data);
  }
  return data;
}

Value encode_one_hot(const Call& call) {
  const std::int64_t rank = call.input(0).rank();
  Integers order = sequence(rank);
  order.insert(
      order.begin() + static_cast<std::ptrdiff_t>(normalize_axis(call.integer("axis", -1), rank + 1)), rank);
  const Formula levels = call.operand(2).reshape({2});
  const Formula hot = one_hot(call.operand(0), call.input(1).as_integer()).transpose(order);
  const Value on = call.build.pick_along(levels, 0, {1});
  return where(hot, on, call.build.pick_along(levels, 0, {0}));
}

}  // namespace

OperatorTable indexing_operators() {
  const Lowering scatter_elements = single(scatter_along);
  return {
      {"Gather", single(gather)},
      {"GatherElements", single(gather_elements)},
      {"GatherND", single(gather_slices)},
      {"OneHot", single(encode_one_hot)},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", single([](const Call& call) { return scatter(call, slice_places(call).first); })},
  };
}

}  // namespace harrow
