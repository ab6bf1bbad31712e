#include "model/wrapping.h"

namespace harrow {
namespace {

/// Adds a copy of `part` that reads node `input`, and returns the node of its outputs.
int splice(Graph& whole, const Graph& part, int input) {
  std::vector<int> moved = {input};
  for (Node node : std::span(part.nodes).subspan(1)) {
    for (int& operand : node.operands) operand = moved[operand];
    moved.push_back(whole.add(std::move(node)));
  }
  return moved.back();
}

}  // namespace

Graph ensemble_of(std::span<const Graph> members) {
  Graph whole{{members.front().nodes.front()}};
  std::vector<int> ends;
  std::int64_t outputs = 0;
  for (const Graph& member : members) {
    ends.push_back(whole.add({op::Reshape{}, {splice(whole, member, 0)}, {member.outputs()}}));
    outputs += member.outputs();
  }
  whole.add({op::Concat{0}, ends, {outputs}});
  return whole;
}

Graph with_rounded_inputs(const Graph& graph, std::span<const double> origins,
                          std::span<const double> steps) {
  std::vector<float> scale;
  std::vector<float> shift;
  for (size_t i = 0; i < steps.size(); ++i) {
    scale.push_back(static_cast<float>(1 / steps[i]));
    shift.push_back(static_cast<float>(-origins[i] / steps[i]));
  }
  const Shape& shape = graph.nodes.front().shape;
  Graph whole{{graph.nodes.front()}};
  int last = whole.add({op::Affine{share(std::move(scale)), share(std::move(shift)), shape}, {0}, shape});
  last = whole.add({op::Unary{op::Unary::Kind::kRound}, {last}, shape});
  const op::Affine back{share({steps.begin(), steps.end()}), share({origins.begin(), origins.end()}), shape};
  splice(whole, graph, whole.add({back, {last}, shape}));
  return whole;
}

}  // namespace harrow
