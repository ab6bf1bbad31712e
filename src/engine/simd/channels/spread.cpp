#include "engine/simd/channels/spread.h"

#include <algorithm>
#include <utility>

namespace harrow::simd::channels {
namespace {

bool is_zeros(const Graph& graph, int id) {
  while (graph.nodes[id].is_view()) id = graph.nodes[id].operands[0];
  const auto* literal = graph.nodes[id].as<op::Literal>();
  return literal != nullptr && *literal->values == std::vector{0.0F};
}

/// Sets one axis of `spread`, if the `indices` are those of one. They say `size` for a zero.
bool fit_axis(const std::vector<int>& indices, std::int64_t size, size_t axis, Spread& spread) {
  const auto is_pixel = [&](int index) { return index < size; };
  const auto one = std::ranges::find_if(indices, is_pixel);
  const auto next = one == indices.end() ? one : std::find_if(one + 1, indices.end(), is_pixel);
  if (next == indices.end()) return false;
  const std::int64_t stride = next - one;
  const std::int64_t first = one - indices.begin() - stride * *one;
  for (std::int64_t at = -first; const int index : indices) {
    if (index != (at >= 0 && at % stride == 0 ? std::min(at / stride, size) : size)) return false;
    ++at;
  }
  spread.first[axis] = first;
  spread.stride[axis] = stride;
  return true;
}

}  // namespace

std::optional<Spread> spread_under(const Graph& graph, const std::vector<int>& readers, int id) {
  const auto* conv = graph.nodes[id].as<op::Conv>();
  if (conv == nullptr || conv->window.stride != Window::Pair{1, 1}) return std::nullopt;
  Spread spread{graph.nodes[id].operands[0]};
  for (const size_t axis : {1, 0}) {
    const Node& node = graph.nodes[spread.picture];
    const auto* gather = node.as<op::Gather>();
    if (gather == nullptr || std::cmp_not_equal(gather->axis, 2 + axis) || readers[spread.picture] < 0)
      continue;
    const Node& padded = graph.nodes[node.operands[0]];
    const auto* concat = padded.as<op::Concat>();
    if (concat == nullptr || concat->axis != gather->axis || readers[node.operands[0]] < 0 ||
        padded.operands.size() != 2 || !is_zeros(graph, padded.operands[1]) ||
        !fit_axis(gather->indices, graph.nodes[padded.operands[0]].shape[2 + axis], axis, spread))
      continue;
    spread.nodes.insert(spread.nodes.end(), {spread.picture, node.operands[0]});
    spread.picture = padded.operands[0];
  }
  return spread.nodes.empty() ? std::nullopt : std::optional(spread);
}

}  // namespace harrow::simd::channels
