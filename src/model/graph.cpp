#include "model/graph.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace harrow {

bool op::Affine::scales() const {
  return std::ranges::any_of(*scale, [](float factor) { return factor != 1; });
}

bool op::Affine::shifts() const {
  return std::ranges::any_of(*shift, [](float term) { return term != 0; });
}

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
    case Kind::kGelu: return x * std::erfc(-x / std::numbers::sqrt2_v<float>) / 2;
    case Kind::kTanhGelu: return x / (1 + std::exp(-kGeluSlope * x * (1 + kGeluBend * x * x)));
    case Kind::kSwish: return x / (1 + std::exp(-x));
    case Kind::kHardSwish: return x * std::min(std::max(x / 6 + 0.5F, 0.0F), 1.0F);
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

float op::Binary::operator()(float left, float right) const {
  switch (kind) {
    case Kind::kAdd: return left + right;
    case Kind::kMultiply: return left * right;
    case Kind::kDivide: return left / right;
    case Kind::kMask: return right == 0 ? 0 : left;
    case Kind::kMax: break;
  }
  return std::max(left, right);
}

std::int64_t op::Lookup::entry_at(float index) const {
  const auto entries = static_cast<float>(size);
  const float from_front = index < 0 ? index + entries : index;
  return from_front > 0 ? std::min(static_cast<std::int64_t>(std::min(from_front, entries)), size - 1) : 0;
}

bool Node::is_view() const {
  return as<op::Reshape>() != nullptr || as<op::Transpose>() != nullptr || as<op::Broadcast>() != nullptr ||
         as<op::Slice>() != nullptr;
}

bool Node::moves() const {
  return is_view() || as<op::Gather>() != nullptr || as<op::Concat>() != nullptr;
}

bool Node::flips() const {
  const auto* unary = as<op::Unary>();
  return (unary != nullptr && unary->rounds() && !unary->is_cast) || as<op::Step>() != nullptr ||
         as<op::Rank>() != nullptr;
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
    } else if (node.as<op::Attention>() != nullptr) {
      total += (nodes[node.operands[0]].size() + static_cast<double>(node.size())) *
               static_cast<double>(nodes[node.operands[1]].shape.back());
    }
  }
  return total;
}

}  // namespace harrow
