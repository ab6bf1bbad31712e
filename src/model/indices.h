#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/graph.h"

namespace harrow {

/// For each axis of a result, a list of numbers with one entry for each coordinate.
using AxisLists = std::vector<std::vector<std::int64_t>>;

/// `count` numbers from `start`, `step` apart.
std::vector<std::int64_t> sequence(std::int64_t count, std::int64_t start = 0, std::int64_t step = 1);

/// Lists that pick every element of `shape` in order.
AxisLists whole_axes(const Shape& shape);

/// The row-major indices into `source` of the grid of coordinates `picks`. Where a coordinate is negative,
/// the index is the one after the last of `source`.
std::vector<int> pick_indices(const Shape& source, const AxisLists& picks);

/// For each element of the transposed value, its row-major index in `source`.
std::vector<int> transpose_indices(const Shape& source, std::span<const std::int64_t> axes);

/// The same for a `source` that is broadcast to `shape`, which has as many axes.
std::vector<int> broadcast_indices(const Shape& source, const Shape& shape);

/// For each element of values of these `shapes` joined along `axis`, its index among them laid end to end.
std::vector<int> concat_indices(std::span<const Shape> shapes, size_t axis);

/// For each element of a node that moves(), its index among the operands laid end to end.
std::vector<int> sources_of(const Node& node, const Graph& graph);

template <typename T>
std::vector<T> take(const std::vector<T>& values, std::span<const int> indices) {
  std::vector<T> taken(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) taken[i] = values[indices[i]];
  return taken;
}

}  // namespace harrow
