#include "model/rewrite.h"

#include <algorithm>
#include <cmath>

#include "model/affine.h"
#include "model/layers.h"

namespace harrow {
namespace {

/// Keeps the input and what `output` depends on.
Graph prune(Graph graph, int output) {
  std::vector<bool> live(graph.nodes.size(), false);
  live[0] = live[output] = true;
  for (int id = output; id > 0; --id) {
    if (!live[id]) continue;
    for (const int operand : graph.nodes[id].operands) live[operand] = true;
  }
  Graph pruned;
  std::vector<int> renamed(graph.nodes.size());
  for (int id = 0; id <= output; ++id) {
    if (!live[id]) continue;
    renamed[id] = static_cast<int>(pruned.nodes.size());
    for (int& operand : graph.nodes[id].operands) operand = renamed[operand];
    pruned.nodes.push_back(std::move(graph.nodes[id]));
  }
  return pruned;
}

/// Folds `affine` into a layer that has a bias for each entry of `axis`, if it changes along no other. The
/// layer's `weights` form [outer, entries, inner].
template <typename Layer>
std::optional<Operation> fold_into(Layer layer, Floats Layer::* weights, size_t inner,
                                   const op::Affine& given, size_t axis) {
  const size_t channels = layer.bias->size();
  const auto finite = [](float factor) { return std::isfinite(factor); };
  if (given.shape[axis] != std::ssize(*given.scale) || !std::ranges::all_of(*given.scale, finite))
    return std::nullopt;
  Shape shape = given.shape;
  shape[axis] = static_cast<std::int64_t>(channels);
  const op::Affine affine = spread(given, shape);
  std::vector<float> bias = *affine.shift;
  for (size_t channel = 0; channel < channels; ++channel)
    bias[channel] += (*layer.bias)[channel] * (*affine.scale)[channel];
  layer.bias = share(std::move(bias));
  if (!affine.scales()) return layer;
  std::vector<float> scaled = *(layer.*weights);
  for (auto weight = scaled.begin(); weight != scaled.end();) {
    for (const float factor : *affine.scale) {
      for (size_t i = 0; i < inner; ++i) *weight++ *= factor;
    }
  }
  layer.*weights = share(std::move(scaled));
  return layer;
}

template <typename Function>
op::Step map_levels(const op::Step& step, const Function& function) {
  return {function(step.below), function(step.at_zero), function(step.above)};
}

std::optional<Operation> fuse_affine(const Node& first, const op::Affine& affine) {
  const size_t last = first.shape.size() - 1;
  if (const auto* dense = first.as<op::Dense>())
    return fold_into(*dense, &op::Dense::weights, 1, affine, last);
  if (const auto* norm = first.as<op::Normalize>())
    return fold_into(*norm, &op::Normalize::scale, 1, affine, last);
  if (const auto* conv = first.as<op::Conv>())
    return fold_into(*conv, &op::Conv::weights, conv->weights->size() / conv->bias->size(), affine, 1);
  if (const auto* earlier = first.as<op::Affine>()) return compose(*earlier, affine);
  if (const auto* step = first.as<op::Step>(); step != nullptr && affine.is_uniform()) {
    return map_levels(*step,
                      [&](float level) { return level * affine.scale->front() + affine.shift->front(); });
  }
  return std::nullopt;
}

/// One operation on `first`'s operands that does the work of both nodes.
std::optional<Operation> fuse(const Node& first, const Node& second) {
  if (const auto* affine = second.as<op::Affine>()) return fuse_affine(first, *affine);
  if (first.as<op::Reshape>() != nullptr && second.as<op::Reshape>() != nullptr) return op::Reshape{};
  if (const auto *inner = first.as<op::Step>(), *outer = second.as<op::Step>();
      inner != nullptr && outer != nullptr) {
    return map_levels(*inner, *outer);
  }
  return std::nullopt;
}

bool cancel(const op::Transpose& first, const op::Transpose& second) {
  for (size_t axis = 0; axis < second.axes.size(); ++axis) {
    if (first.axes[second.axes[axis]] != static_cast<std::int64_t>(axis)) return false;
  }
  return true;
}

/// Turns Transpose(f(Transpose(x))) into f(x), where the two cancel and f treats all elements alike.
void remove_transposes(Graph& graph, const std::vector<int>& readers, int id) {
  Node& node = graph.nodes[id];
  const Node& middle = graph.nodes[node.operands[0]];
  if (middle.as<op::Step>() == nullptr && middle.as<op::Unary>() == nullptr) return;
  const Node& first = graph.nodes[middle.operands[0]];
  const auto* there = first.as<op::Transpose>();
  if (there == nullptr || readers[node.operands[0]] != id || !cancel(*there, *node.as<op::Transpose>()))
    return;
  node = {middle.operation, first.operands, node.shape};
}

void drop_identity(Node& node) {
  const auto* affine = node.as<op::Affine>();
  if (affine != nullptr && !affine->scales() && !affine->shifts()) node.operation = op::Reshape{};
}

Graph without_dead_code(Graph graph) {
  const int last = static_cast<int>(graph.nodes.size()) - 1;
  return prune(std::move(graph), last);
}

Graph fuse_neighbours(Graph graph) {
  graph = without_dead_code(std::move(graph));
  const std::vector<int> readers = graph.sole_readers();
  for (int id = 1; id < std::ssize(graph.nodes); ++id) {
    Node& node = graph.nodes[id];
    drop_identity(node);
    if (node.operands.size() != 1 || readers[node.operands[0]] != id) continue;
    const Node& first = graph.nodes[node.operands[0]];
    if (node.as<op::Transpose>() != nullptr) {
      remove_transposes(graph, readers, id);
    } else if (std::optional<Operation> both = fuse(first, node)) {
      node = {std::move(*both), first.operands, node.shape};
      drop_identity(node);
    }
  }
  return without_dead_code(std::move(graph));
}

}  // namespace

Graph simplify(Graph graph) {
  graph = fuse_neighbours(std::move(graph));
  return recognize_layers(graph) ? fuse_neighbours(std::move(graph)) : graph;
}

std::optional<Graph> without_final_softmax(const Graph& graph) {
  const Node* last = &graph.nodes.back();
  while (last->as<op::Reshape>() != nullptr) last = &graph.nodes[last->operands[0]];
  if (last->as<op::Softmax>() == nullptr || last->shape.back() != last->size()) return std::nullopt;
  return prune(graph, last->operands[0]);
}

}  // namespace harrow
