#include "model/rewrite.h"

#include <algorithm>
#include <cmath>
#include <functional>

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

bool is_uniform(const std::vector<float>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

bool is_identity(const op::Affine& affine) {
  return std::ranges::count(*affine.scale, 1.0F) == std::ssize(*affine.scale) &&
         std::ranges::count(*affine.shift, 0.0F) == std::ssize(*affine.shift);
}

/// One value for each channel, if `values`, seen as [outer, channels, inner], depend on nothing else.
std::optional<std::vector<float>> by_channel(const std::vector<float>& values, size_t channels,
                                             size_t inner) {
  std::vector<float> each(channels);
  for (size_t channel = 0; channel < channels; ++channel) each[channel] = values[channel * inner];
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] != each[i / inner % channels]) return std::nullopt;
  }
  return each;
}

/// Folds `affine` into a layer whose results form [outer, channels, inner], and whose weights form
/// [outer, channels, weights_inner].
template <typename Layer>
std::optional<Operation> fold(Layer layer, const op::Affine& affine, size_t inner, size_t weights_inner) {
  const size_t channels = layer.bias->size();
  const auto scale = by_channel(*affine.scale, channels, inner);
  auto bias = by_channel(*affine.shift, channels, inner);
  const auto finite = [](float factor) { return std::isfinite(factor); };
  if (!scale || !bias || !std::ranges::all_of(*scale, finite)) return std::nullopt;
  for (size_t channel = 0; channel < channels; ++channel)
    (*bias)[channel] += (*layer.bias)[channel] * (*scale)[channel];
  layer.bias = share(std::move(*bias));
  if (!is_uniform(*scale) || scale->front() != 1) {
    std::vector<float> weights = *layer.weights;
    for (size_t i = 0; i < weights.size(); ++i) weights[i] *= (*scale)[i / weights_inner % channels];
    layer.weights = share(std::move(weights));
  }
  return layer;
}

template <typename Function>
op::Step map_levels(const op::Step& step, const Function& function) {
  return {function(step.below), function(step.at_zero), function(step.above)};
}

std::optional<Operation> fuse_affine(const Node& first, const op::Affine& affine) {
  if (const auto* dense = first.as<op::Dense>()) return fold(*dense, affine, 1, 1);
  if (const auto* conv = first.as<op::Conv>()) {
    return fold(*conv, affine, first.shape[2] * first.shape[3], conv->weights->size() / conv->bias->size());
  }
  if (const auto* earlier = first.as<op::Affine>()) {
    std::vector<float> scale = *affine.scale;
    std::vector<float> shift = *affine.shift;
    for (size_t i = 0; i < scale.size(); ++i) {
      shift[i] += (*earlier->shift)[i] * scale[i];
      scale[i] *= (*earlier->scale)[i];
    }
    return op::Affine{share(std::move(scale)), share(std::move(shift))};
  }
  if (const auto* step = first.as<op::Step>();
      step != nullptr && is_uniform(*affine.scale) && is_uniform(*affine.shift)) {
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

}  // namespace

Graph simplify(Graph graph) {
  const int output = static_cast<int>(graph.nodes.size()) - 1;
  graph = prune(std::move(graph), output);
  const std::vector<int> readers = graph.sole_readers();
  for (int id = 1; id < std::ssize(graph.nodes); ++id) {
    Node& node = graph.nodes[id];
    if (const auto* affine = node.as<op::Affine>(); affine != nullptr && is_identity(*affine))
      node.operation = op::Reshape{};
    if (node.operands.size() != 1 || readers[node.operands[0]] != id) continue;
    const Node& first = graph.nodes[node.operands[0]];
    if (node.as<op::Transpose>() != nullptr) {
      remove_transposes(graph, readers, id);
    } else if (std::optional<Operation> both = fuse(first, node)) {
      node = {std::move(*both), first.operands, node.shape};
    }
  }
  const int last = static_cast<int>(graph.nodes.size()) - 1;
  return prune(std::move(graph), last);
}

std::optional<Graph> without_final_softmax(const Graph& graph) {
  const Node* last = &graph.nodes.back();
  while (last->as<op::Reshape>() != nullptr) last = &graph.nodes[last->operands[0]];
  if (last->as<op::Softmax>() == nullptr || last->shape.back() != last->size()) return std::nullopt;
  return prune(graph, last->operands[0]);
}

}  // namespace harrow
