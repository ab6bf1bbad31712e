#include "model/quantization.h"

#include <algorithm>

#include "model/indices.h"

namespace harrow {
namespace {

/// An element that is one input, scaled and shifted. Any other has no input.
struct Trace {
  int input = -1;
  float scale = 1;
  float shift = 0;
};
using Traces = std::vector<Trace>;

class Tracer {
 public:
  explicit Tracer(const Graph& graph)
      : graph_(graph), traces_(graph.nodes.size()), quantization_(graph.inputs()) {
    for (int input = 0; input < graph.inputs(); ++input) traces_[0].push_back({input});
    for (size_t id = 1; id < graph.nodes.size(); ++id) traces_[id] = follow(graph.nodes[id]);
  }

  /// Notes that the elements of a node are rounded by `function`, or else used in any way.
  void observe(int id, const op::Unary* function = nullptr) {
    for (const Trace& trace : traces_[id]) {
      if (trace.input < 0 || trace.scale == 0) continue;
      Quantization seen{Quantization::Kind::kContinuous};
      if (function != nullptr && function->rounds())
        seen = {Quantization::Kind::kBinned, function->kind, trace.scale, trace.shift};
      Quantization& quantization = quantization_[trace.input];
      quantization = quantization.kind == Quantization::Kind::kUnused || quantization == seen
                         ? seen
                         : Quantization{Quantization::Kind::kContinuous};
    }
  }

  [[nodiscard]] const std::vector<Quantization>& quantizations() const { return quantization_; }

 private:
  /// Empty for a node none of whose elements has an input.
  Traces follow(const Node& node) {
    if (std::ranges::all_of(node.operands, [&](int id) { return traces_[id].empty(); })) return {};
    Traces traces = traces_[node.operands[0]];
    if (node.as<op::Reshape>() != nullptr) return traces;
    if (const auto* transpose = node.as<op::Transpose>())
      return take(traces, transpose_indices(graph_.nodes[node.operands[0]].shape, transpose->axes));
    if (const auto* gather = node.as<op::Gather>()) {
      Traces all;
      for (const int id : node.operands) {
        all.insert(all.end(), traces_[id].begin(), traces_[id].end());
        all.resize(all.size() + graph_.nodes[id].size() - traces_[id].size());
      }
      return take(all, gather->indices);
    }
    if (const auto* affine = node.as<op::Affine>()) {
      for (size_t i = 0; i < traces.size(); ++i) {
        traces[i].scale *= (*affine->scale)[i];
        traces[i].shift = traces[i].shift * (*affine->scale)[i] + (*affine->shift)[i];
      }
      return traces;
    }
    const auto* binary = node.as<op::Binary>();
    const auto* divisor = graph_.nodes[node.operands.back()].as<op::Literal>();
    if (binary != nullptr && binary->kind == op::Binary::Kind::kDivide && divisor != nullptr) {
      for (size_t i = 0; i < traces.size(); ++i) {
        traces[i].scale /= (*divisor->values)[i];
        traces[i].shift /= (*divisor->values)[i];
      }
      return traces;
    }
    for (const int id : node.operands) observe(id, node.as<op::Unary>());
    return {};
  }

  const Graph& graph_;
  std::vector<Traces> traces_;
  std::vector<Quantization> quantization_;
};

}  // namespace

std::vector<Quantization> find_quantization(const Graph& graph, std::span<const int> observed) {
  const auto rounds = [](const Node& node) {
    return node.as<op::Unary>() != nullptr && node.as<op::Unary>()->rounds();
  };
  if (std::ranges::none_of(graph.nodes, rounds)) return {};
  Tracer tracer(graph);
  for (const int id : observed) tracer.observe(id);
  return std::ranges::count(tracer.quantizations(), Quantization::Kind::kBinned, &Quantization::kind) > 0
             ? tracer.quantizations()
             : std::vector<Quantization>();
}

}  // namespace harrow
