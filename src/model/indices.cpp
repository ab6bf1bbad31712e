#include "model/indices.h"

#include <algorithm>

namespace harrow {
namespace {

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

/// Every sum of one offset from each list, row-major, and no more than `limit`.
std::vector<int> outer_sum(const AxisLists& offsets, std::int64_t limit) {
  if (std::ranges::any_of(offsets, &std::vector<std::int64_t>::empty)) return {};
  std::vector<int> sums = {0};
  for (const std::vector<std::int64_t>& axis : offsets) {
    std::vector<int> longer;
    longer.reserve(sums.size() * axis.size());
    for (const int sum : sums) {
      for (const std::int64_t offset : axis)
        longer.push_back(static_cast<int>(std::min(sum + offset, limit)));
    }
    sums = std::move(longer);
  }
  return sums;
}

}  // namespace

std::vector<std::int64_t> sequence(std::int64_t count, std::int64_t start, std::int64_t step) {
  std::vector<std::int64_t> numbers(count);
  for (std::int64_t i = 0; i < count; ++i) numbers[i] = start + i * step;
  return numbers;
}

AxisLists whole_axes(const Shape& shape) {
  AxisLists lists;
  for (const std::int64_t size : shape) lists.push_back(sequence(size));
  return lists;
}

std::vector<int> pick_indices(const Shape& source, const AxisLists& picks) {
  const Shape strides = strides_of(source);
  const std::int64_t end = element_count(source);
  AxisLists offsets = picks;
  for (size_t axis = 0; axis < offsets.size(); ++axis) {
    for (std::int64_t& offset : offsets[axis]) offset = offset < 0 ? end : offset * strides[axis];
  }
  return outer_sum(offsets, end);
}

std::vector<int> transpose_indices(const Shape& source, std::span<const std::int64_t> axes) {
  const Shape strides = strides_of(source);
  AxisLists offsets;
  for (const std::int64_t axis : axes) offsets.push_back(sequence(source[axis], 0, strides[axis]));
  return outer_sum(offsets, element_count(source));
}

std::vector<int> broadcast_indices(const Shape& source, const Shape& shape) {
  AxisLists picks;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    picks.push_back(sequence(shape[axis], 0, source[axis] == 1 ? 0 : 1));
  return pick_indices(source, picks);
}

std::vector<int> concat_indices(std::span<const Shape> shapes, size_t axis) {
  const std::int64_t blocks =
      element_count({shapes[0].begin(), shapes[0].begin() + static_cast<std::ptrdiff_t>(axis)});
  std::vector<int> indices;
  for (std::int64_t block = 0; block < blocks; ++block) {
    std::int64_t start = 0;
    for (const Shape& shape : shapes) {
      const std::int64_t length = element_count(shape) / blocks;
      for (std::int64_t i = 0; i < length; ++i)
        indices.push_back(static_cast<int>(start + block * length + i));
      start += length * blocks;
    }
  }
  return indices;
}

std::vector<int> sources_of(const Node& node, const Graph& graph) {
  std::vector<Shape> shapes;
  shapes.reserve(node.operands.size());
  for (const int id : node.operands) shapes.push_back(graph.nodes[id].shape);
  if (const auto* transpose = node.as<op::Transpose>()) return transpose_indices(shapes[0], transpose->axes);
  if (const auto* concat = node.as<op::Concat>()) return concat_indices(shapes, concat->axis);
  if (node.as<op::Broadcast>() != nullptr) return broadcast_indices(shapes[0], node.shape);
  AxisLists picks = whole_axes(shapes[0]);
  if (const auto* slice = node.as<op::Slice>())
    picks[slice->axis] = sequence(node.shape[slice->axis], slice->start, slice->step);
  if (const auto* gather = node.as<op::Gather>())
    picks[gather->axis].assign(gather->indices.begin(), gather->indices.end());
  return pick_indices(shapes[0], picks);
}

}  // namespace harrow
