#include "engine/engine.h"

#include "model/graph.h"
#include "model/neurons.h"

namespace harrow {

Dimensions dimensions_of(const Graph& graph) {
  // Element-wise work waits for memory, so an element costs as much as several multiply-adds.
  constexpr double kFlopsPerElement = 30;
  Dimensions size{graph.inputs(), graph.outputs(), neuron_count(graph)};
  for (const Node& node : graph.nodes) {
    if (node.is_view()) continue;
    ++size.nodes;
    size.values += node.size();
    if (const auto* dense = node.as<op::Dense>()) size.weights += static_cast<double>(dense->weights->size());
    if (const auto* conv = node.as<op::Conv>()) size.weights += static_cast<double>(conv->weights->size());
    size.convolves = size.convolves || node.as<op::Conv>() != nullptr;
  }
  size.flops = 4 * graph.multiply_adds() + kFlopsPerElement * size.values;
  size.kinks = kinks_of(graph);
  return size;
}

}  // namespace harrow
