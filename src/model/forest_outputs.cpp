#include "model/forest_outputs.h"

#include <algorithm>
#include <cmath>

#include "model/affine.h"
#include "model/indices.h"
#include "model/onnx/value.h"

namespace harrow {
namespace {

using ForestOutputs = std::vector<ForestOutput>;
using OutputCurve = ForestOutput::Curve;

constexpr const char* kNoSimpleOutput = "no output is a simple function of their sums";

const LeafSum& line_of(const ForestOutput& output) {
  require(output.curve == OutputCurve::kLine, kNoSimpleOutput);
  return output.sum;
}

double constant_of(const ForestOutput& output) {
  require(line_of(output).factors.empty(), kNoSimpleOutput);
  return output.sum.bias;
}

ForestOutput rescaled(ForestOutput output, double scale, double shift) {
  if (output.curve == OutputCurve::kLine) return {LeafSum{.bias = shift}.add(output.sum, scale)};
  output.scale *= scale;
  output.shift = output.shift * scale + shift;
  return output;
}

ForestOutputs softmax_of(std::span<const ForestOutput> row) {
  auto logits = std::make_shared<std::vector<LeafSum>>();
  for (const ForestOutput& one : row) logits->push_back(line_of(one));
  ForestOutputs outputs;
  for (size_t i = 0; i < row.size(); ++i) {
    outputs.push_back(
        row.size() == 2 ? ForestOutput{LeafSum(row[i].sum).add(row[1 - i].sum, -1), OutputCurve::kSigmoid}
                        : ForestOutput{.sum = row[i].sum, .curve = OutputCurve::kSoftmax, .logits = logits});
  }
  return outputs;
}

/// Element `i` of a node that is neither a leaf of the graph, a move, an Affine nor a Softmax.
ForestOutput combined(const Node& node, const ForestOutputs& x, const ForestOutputs& y, size_t i) {
  if (node.is(op::Binary::Kind::kAdd)) return {LeafSum(line_of(x[i])).add(line_of(y[i]), 1)};
  if (node.is(op::Binary::Kind::kDivide)) return rescaled(x[i], 1 / constant_of(y[i]), 0);
  if (const auto* unary = node.as<op::Unary>()) {
    const bool is_sigmoid = unary->kind == op::Unary::Kind::kSigmoid;
    require(is_sigmoid || unary->kind == op::Unary::Kind::kExp, kNoSimpleOutput);
    return {line_of(x[i]), is_sigmoid ? OutputCurve::kSigmoid : OutputCurve::kExp};
  }
  const auto* dense = node.as<op::Dense>();
  require(dense != nullptr || node.as<op::Sum>() != nullptr, kNoSimpleOutput);
  const auto width = static_cast<size_t>(node.shape.back());
  const size_t terms = x.size() * width / node.size();
  LeafSum sum{.bias = dense != nullptr ? (*dense->bias)[i % width] : 0};
  for (size_t term = 0; term < terms; ++term) {
    sum.add(line_of(x[i / width * terms + term]),
            dense != nullptr ? (*dense->weights)[term * width + i % width] : 1);
  }
  return {sum};
}

ForestOutputs follow_sums(const Node& node, const Graph& graph, const std::vector<ForestOutputs>& earlier) {
  ForestOutputs outputs;
  if (const auto* literal = node.as<op::Literal>()) {
    for (const float value : *literal->values) outputs.push_back({{.bias = value}});
    return outputs;
  }
  require(!node.operands.empty(), kNoSimpleOutput);
  const ForestOutputs& x = earlier[node.operands[0]];
  if (node.moves()) {
    for (const int id : node.operands) outputs.insert(outputs.end(), earlier[id].begin(), earlier[id].end());
    return take(outputs, sources_of(node, graph));
  }
  if (const auto* given = node.as<op::Affine>()) {
    const op::Affine affine = spread(*given, node.shape);
    for (size_t i = 0; i < x.size(); ++i)
      outputs.push_back(rescaled(x[i], (*affine.scale)[i], (*affine.shift)[i]));
    return outputs;
  }
  while (std::ssize(outputs) < node.size()) {
    if (node.as<op::Softmax>() != nullptr) {
      std::ranges::move(softmax_of(std::span(x).subspan(outputs.size(), node.shape.back())),
                        std::back_inserter(outputs));
    } else {
      outputs.push_back(combined(node, x, earlier[node.operands.back()], outputs.size()));
    }
  }
  return outputs;
}

}  // namespace

LeafSum& LeafSum::add(const LeafSum& other, double factor) {
  for (const auto& [sum, own] : other.factors) {
    factors[sum] += factor * own;
    if (factors[sum] == 0) factors.erase(sum);
  }
  bias += factor * other.bias;
  return *this;
}

double LeafSum::at(std::span<const double> sums) const {
  double total = bias;
  for (const auto& [sum, factor] : factors) total += factor * sums[sum];
  return total;
}

double ForestOutput::at(std::span<const double> sums) const {
  const double own = sum.at(sums);
  if (curve == Curve::kOther) return NAN;
  if (curve == Curve::kLine) return own;
  if (curve == Curve::kExp) return scale * std::exp(own) + shift;
  double odds = curve == Curve::kSigmoid ? 1 + std::exp(-own) : 0;
  for (size_t i = 0; logits && i < logits->size(); ++i) odds += std::exp((*logits)[i].at(sums) - own);
  return scale / odds + shift;
}

std::vector<ForestOutput> forest_outputs(const Graph& graph, std::span<const Trees> ensembles) {
  constexpr int kMostElements = 1 << 16;
  std::vector<ForestOutputs> outputs(graph.nodes.size());
  for (int sum = 0; const Trees& trees : ensembles) {
    for (int i = 0; i < graph.nodes[trees.sums].size(); ++i)
      outputs[trees.sums].push_back({{{{sum++, 1.0}}}});
  }
  std::vector<bool> is_needed(graph.nodes.size());
  is_needed.back() = true;
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    for (const int operand : graph.nodes[id].operands)
      is_needed[operand] = is_needed[operand] || is_needed[id];
  }
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    if (!is_needed[id] || !outputs[id].empty()) continue;
    require(graph.nodes[id].size() <= kMostElements, "they have too many outputs");
    try {
      outputs[id] = follow_sums(graph.nodes[id], graph, outputs);
    } catch (const Unsupported&) {
      outputs[id].assign(graph.nodes[id].size(), {.curve = OutputCurve::kOther});
    }
  }
  const auto is_known = [](const ForestOutput& one) { return one.curve != OutputCurve::kOther; };
  require(std::ranges::any_of(outputs.back(), is_known), kNoSimpleOutput);
  return outputs.back();
}

}  // namespace harrow
