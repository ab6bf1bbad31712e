#include "model/graph.h"

#include <algorithm>
#include <cmath>

namespace harrow {

float op::Unary::operator()(float x) const {
  switch (kind) {
    case Kind::kRelu: return std::max(x, 0.0F);
    case Kind::kLeakyRelu: return x > 0 ? x : x * first;
    case Kind::kClip: return std::min(std::max(x, first), second);
    case Kind::kSigmoid: return 1 / (1 + std::exp(-x));
    case Kind::kTanh: return std::tanh(x);
    case Kind::kExp: return std::exp(x);
    case Kind::kLog: return std::log(x);
    case Kind::kSqrt: return std::sqrt(x);
    case Kind::kSin: return std::sin(x);
    case Kind::kCos: return std::cos(x);
    case Kind::kAtan: return std::atan(x);
    case Kind::kErf: return std::erf(x);
    case Kind::kFloor: return std::floor(x);
    case Kind::kTruncate: return std::trunc(x);
    case Kind::kRound: break;
  }
  return std::nearbyint(x);
}

float op::Step::operator()(float x) const {
  if (x < 0) return below;
  return x > 0 ? above : at_zero;
}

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
