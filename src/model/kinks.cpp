#include "model/kinks.h"

#include <optional>

namespace harrow {
namespace {

std::optional<Kink::Kind> kind_of(const Node& node) {
  const auto* unary = node.as<op::Unary>();
  const auto* pool = node.as<op::Pool>();
  if ((unary != nullptr && unary->bends()) || node.is(op::Binary::Kind::kMax) ||
      (pool != nullptr && pool->kind == op::Pool::Kind::kMax))
    return Kink::Kind::kBend;
  const auto* softmax = node.as<op::Softmax>();
  const auto* lookup = node.as<op::Lookup>();
  if ((unary != nullptr && unary->rounds()) || node.as<op::Step>() != nullptr ||
      (softmax != nullptr && softmax->is_kink) || (lookup != nullptr && lookup->is_kink))
    return Kink::Kind::kJump;
  return std::nullopt;
}

}  // namespace

std::span<const int> smoothed_operands(const Node& node) {
  return std::span(node.operands).first(node.as<op::Lookup>() != nullptr ? 1 : node.operands.size());
}

std::vector<Kink> kinks_of(const Graph& graph) {
  std::vector<Kink> kinks;
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    const auto* unary = graph.nodes[id].as<op::Unary>();
    if (const std::optional<Kink::Kind> kind = kind_of(graph.nodes[id]))
      kinks.push_back({id, *kind, unary != nullptr && unary->is_cast});
  }
  return kinks;
}

}  // namespace harrow
