#include "model/wrapping.h"

#include <algorithm>

#include "model/rewrite.h"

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
  last = whole.add({op::Unary{.kind = op::Unary::Kind::kRound, .is_cast = true}, {last}, shape});
  const op::Affine back{share({steps.begin(), steps.end()}), share({origins.begin(), origins.end()}), shape};
  splice(whole, graph, whole.add({back, {last}, shape}));
  return whole;
}

Graph with_standardized_inputs(const Graph& graph, float epsilon) {
  const Shape& shape = graph.nodes.front().shape;
  const Shape row = {1, graph.inputs()};
  Graph whole{{graph.nodes.front()}};
  const op::Normalize layer{epsilon, share(std::vector(graph.inputs(), 1.0F)),
                            share(std::vector(graph.inputs(), 0.0F))};
  const int last = whole.add({layer, {whole.add({op::Reshape{}, {0}, row})}, row});
  splice(whole, graph, whole.add({op::Reshape{}, {last}, shape}));
  return whole;
}

std::optional<EmbeddedGraph> with_embeddings_as_inputs(const Graph& graph, std::int64_t tokens) {
  const auto table_size = [&](const Node& node) {
    const auto* lookup = node.as<op::Lookup>();
    return lookup != nullptr && lookup->tables && node.size() == tokens * node.shape.back()
               ? lookup->tables->size()
               : 0;
  };
  const auto lookup = std::ranges::max_element(graph.nodes, {}, table_size);
  if (table_size(*lookup) == 0) return std::nullopt;
  Graph whole{{{op::Input{}, {}, {graph.inputs() + lookup->size()}}}};
  const int added = whole.add({op::Slice{0, graph.inputs(), 1}, {0}, {lookup->size()}});
  const int own = whole.add({op::Slice{0, 0, 1}, {0}, {graph.inputs()}});
  splice(whole, graph, own);
  whole.nodes[own + (lookup - graph.nodes.begin())] = {op::Reshape{}, {added}, lookup->shape};
  return EmbeddedGraph{simplify(std::move(whole)), lookup->as<op::Lookup>()->tables, lookup->shape.back()};
}

}  // namespace harrow
