#include "engine/engine.h"

#include "model/graph.h"
#include "model/neurons.h"

namespace harrow {

Dimensions dimensions_of(const Graph& graph) {
  // Element-wise work waits for memory, so an element costs as much as several multiply-adds.
  constexpr double kFlopsPerElement = 30;
  double flops = 4 * graph.multiply_adds();
  for (const Node& node : graph.nodes) {
    if (node.as<op::Reshape>() == nullptr) flops += kFlopsPerElement * node.size();
  }
  return {graph.inputs(), graph.outputs(), neuron_count(graph), flops};
}

}  // namespace harrow
