#include "model/neurons.h"

#include <algorithm>
#include <map>

namespace harrow {
namespace {

/// Follows a layer through scaling and residual sums to its activation. Returns `layer` if there is none, or
/// if that is a gate.
int activation_of(const Graph& graph, const std::vector<int>& readers, int layer) {
  for (int id = readers[layer]; id >= 0; id = readers[id]) {
    const Node& node = graph.nodes[id];
    if (const auto* unary = node.as<op::Unary>()) return unary->gates() ? layer : id;
    if (node.as<op::Affine>() == nullptr && !node.is(op::Binary::Kind::kAdd)) break;
  }
  return layer;
}

}  // namespace

std::vector<NeuronLayer> neuron_layers(const Graph& graph) {
  const std::vector<int> readers = graph.sole_readers();
  std::vector<NeuronLayer> layers;
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node& node = graph.nodes[id];
    const bool conv = node.as<op::Conv>() != nullptr;
    if (!conv && node.as<op::Dense>() == nullptr) continue;
    const int read_at = activation_of(graph, readers, id);
    if (std::ranges::find(layers, read_at, &NeuronLayer::node) != layers.end())
      continue;  // a residual's twin
    const auto neurons = static_cast<int>(conv ? node.shape[1] : node.shape.back());
    const auto inner = static_cast<int>(conv ? node.shape[2] * node.shape[3] : 1);
    layers.push_back({read_at, node.size() / (neurons * inner), neurons, inner});
  }
  return layers;
}

int neuron_count(const Graph& graph) {
  int count = 0;
  for (const NeuronLayer& layer : neuron_layers(graph)) count += layer.neurons;
  return count;
}

std::vector<int> layer_widths(const Graph& graph) {
  std::vector<int> widths;
  for (const NeuronLayer& layer : neuron_layers(graph)) widths.push_back(layer.neurons);
  return widths;
}

Graph with_masked_neurons(const Graph& graph, const std::vector<bool>& masked) {
  std::map<int, op::Affine> masks;  // by node
  auto first = masked.begin();
  for (const NeuronLayer& layer : neuron_layers(graph)) {
    std::vector<float> scale(layer.neurons);
    for (float& factor : scale) factor = *first++ ? 0 : 1;
    if (std::ranges::count(scale, 0) == 0) continue;
    const Shape& whole = graph.nodes[layer.node].shape;
    Shape shape(whole.size(), 1);
    shape[layer.inner == 1 && whole.back() == layer.neurons ? shape.size() - 1 : 1] = layer.neurons;
    masks[layer.node] = {share(std::move(scale)), share(std::vector(layer.neurons, 0.0F)), shape};
  }
  Graph result;
  std::vector<int> moved;
  for (Node node : graph.nodes) {
    for (int& operand : node.operands) operand = moved[operand];
    int id = result.add(node);
    if (const auto mask = masks.find(static_cast<int>(moved.size())); mask != masks.end())
      id = result.add({mask->second, {id}, node.shape});
    moved.push_back(id);
  }
  return result;
}

}  // namespace harrow
