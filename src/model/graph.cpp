#include "model/graph.h"

namespace harrow {

std::vector<int> Graph::sole_readers() const {
  std::vector<int> readers(nodes.size(), -1);
  std::vector<int> reads(nodes.size(), 0);
  for (int id = 0; id < std::ssize(nodes); ++id) {
    for (const int operand : nodes[id].operands) readers[operand] = ++reads[operand] == 1 ? id : -1;
  }
  return readers;
}

double Graph::multiply_adds() const {
  double total = 0;
  for (const Node& node : nodes) {
    if (node.as<op::Dense>() != nullptr || node.as<op::MatMul>() != nullptr) {
      total += node.size() * static_cast<double>(nodes[node.operands[0]].shape.back());
    } else if (const auto* conv = node.as<op::Conv>()) {
      total += node.size() * static_cast<double>(conv->weights->size()) / static_cast<double>(node.shape[1]);
    }
  }
  return total;
}

}  // namespace harrow
