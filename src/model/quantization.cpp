#include "model/quantization.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/affine.h"
#include "model/indices.h"

namespace harrow {
namespace {

/// An element that is one input, scaled and shifted. Any other has no input.
struct Trace {
  int input = -1;
  float scale = 1;
  float shift = 0;
  /// The input takes only whole numbers.
  bool is_whole = false;
  /// A cast to an integer type has been noted, and so is all that the model sees of it.
  bool is_cast = false;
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
    for (const Trace& trace : traces_[id]) observe(trace, function);
  }

  void observe(const Trees& trees) {
    if (traces_[trees.features].empty()) return;
    for (const Trees::Node& node : trees.nodes) {
      if (node.feature == Trees::kLeaf) continue;
      observe_split(traces_[trees.features][node.feature],
                    node.test == Trees::Test::kAmong ? NAN : trees.thresholds[node.first]);
    }
  }

  /// `feature_threshold` is NaN for a test of equality.
  void observe_split(const Trace& trace, float feature_threshold) {
    if (trace.input < 0 || trace.scale == 0 || trace.is_cast) return;
    const float threshold = (feature_threshold - trace.shift) / trace.scale;
    if (!std::isfinite(threshold)) return observe(trace, nullptr);
    Quantization& quantization = quantization_[trace.input];
    if (quantization.kind != Quantization::Kind::kSplit)
      quantization.kind = kind_with_split(quantization, trace);
    if (!trace.is_whole) return quantization.thresholds.push_back(threshold);
    constexpr float kDoubt = 1e-3F;  // on which side of it a whole number is
    quantization.thresholds.push_back(std::floor(threshold - kDoubt) + 0.5F);
    quantization.thresholds.push_back(std::floor(threshold + kDoubt) + 0.5F);
  }

  void observe(const Uses::Lookup& lookup, std::map<std::uint32_t, std::vector<double>>& categories) const {
    for (const Trace& trace : traces_[lookup.node]) {
      if (trace.input < 0 || trace.scale != 1 || trace.shift != 0 || categories.contains(trace.input))
        continue;
      const std::set<double> keys(lookup.keys->begin(), lookup.keys->end());
      categories[trace.input] = {keys.begin(), keys.end()};
    }
  }

  [[nodiscard]] const std::vector<Quantization>& quantizations() const { return quantization_; }

 private:
  static Quantization::Kind kind_with_split(const Quantization& before, const Trace& trace) {
    if (before.kind == Quantization::Kind::kUnused) return Quantization::Kind::kSplit;
    return trace.is_whole ? before.kind : Quantization::Kind::kContinuous;
  }

  void observe(const Trace& trace, const op::Unary* function) {
    if (trace.input < 0 || trace.scale == 0 || trace.is_cast) return;
    Quantization seen{Quantization::Kind::kContinuous};
    if (trace.is_whole) {
      seen = {Quantization::Kind::kBinned, op::Unary::Kind::kRound};
    } else if (function != nullptr && function->rounds()) {
      seen = {Quantization::Kind::kBinned, function->kind, trace.scale, trace.shift};
    }
    Quantization& quantization = quantization_[trace.input];
    seen.thresholds = quantization.thresholds;
    const bool is_new = quantization.kind == Quantization::Kind::kUnused ||
                        (quantization.kind == Quantization::Kind::kSplit && trace.is_whole);
    if (!is_new && quantization != seen)
      seen = {.kind = Quantization::Kind::kContinuous, .thresholds = seen.thresholds};
    quantization = std::move(seen);
  }

  /// Empty for a node none of whose elements has an input.
  Traces follow(const Node& node) {
    if (std::ranges::all_of(node.operands, [&](int id) { return traces_[id].empty(); })) return {};
    Traces traces = traces_[node.operands[0]];
    if (node.as<op::Reshape>() != nullptr) return traces;
    if (const auto* unary = node.as<op::Unary>(); unary != nullptr && unary->is_cast) {
      for (Trace& trace : traces) trace.is_whole = true;
      return traces;
    }
    if (node.moves()) {
      Traces all;
      for (const int id : node.operands) {
        all.insert(all.end(), traces_[id].begin(), traces_[id].end());
        all.resize(all.size() + graph_.nodes[id].size() - traces_[id].size());
      }
      return take(all, sources_of(node, graph_));
    }
    if (node.as<op::Affine>() != nullptr) {
      const op::Affine affine = spread(*node.as<op::Affine>(), node.shape);
      for (size_t i = 0; i < traces.size(); ++i) {
        traces[i].scale *= (*affine.scale)[i];
        traces[i].shift = traces[i].shift * (*affine.scale)[i] + (*affine.shift)[i];
      }
      return traces;
    }
    const auto* divisor = graph_.nodes[node.operands.back()].as<op::Literal>();
    if (node.is(op::Binary::Kind::kDivide) && divisor != nullptr) {
      for (size_t i = 0; i < traces.size(); ++i) {
        traces[i].scale /= (*divisor->values)[i];
        traces[i].shift /= (*divisor->values)[i];
      }
      return traces;
    }
    for (const int id : node.operands) observe(id, node.as<op::Unary>());
    if (node.as<op::Unary>() == nullptr || node.as<op::Unary>()->kind != op::Unary::Kind::kTruncate)
      return {};
    for (Trace& trace : traces) trace.is_cast = true;
    return traces;
  }

  const Graph& graph_;
  std::vector<Traces> traces_;
  std::vector<Quantization> quantization_;
};

}  // namespace

InputUses trace_inputs(const Graph& graph, const Uses& uses) {
  const auto rounds = [](const Node& node) {
    return node.as<op::Unary>() != nullptr && node.as<op::Unary>()->rounds();
  };
  if (uses.trees.empty() && uses.lookups.empty() && std::ranges::none_of(graph.nodes, rounds)) return {};
  Tracer tracer(graph);
  InputUses found;
  for (const int id : uses.observed) tracer.observe(id);
  for (const Trees& trees : uses.trees) tracer.observe(trees);
  for (const Uses::Lookup& lookup : uses.lookups) tracer.observe(lookup, found.categories);
  const auto has_steps = [](const Quantization& one) {
    return one.kind == Quantization::Kind::kBinned || !one.thresholds.empty();
  };
  if (std::ranges::any_of(tracer.quantizations(), has_steps)) found.quantization = tracer.quantizations();
  for (Quantization& one : found.quantization) {
    std::ranges::sort(one.thresholds);
    one.thresholds.erase(std::ranges::unique(one.thresholds).begin(), one.thresholds.end());
  }
  return found;
}

}  // namespace harrow
