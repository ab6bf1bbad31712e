#include "model/onnx/forced_sizes.h"

#include <algorithm>
#include <map>
#include <set>

#include "model/indices.h"
#include "model/onnx/proto.h"
#include "support/limits.h"

namespace harrow {
namespace {

const onnx::AttributeProto& attribute_of(const onnx::NodeProto& node, std::string_view name) {
  const auto found = std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
  return found != node.attribute().end() ? *found : onnx::AttributeProto::default_instance();
}

/// Follows one input through the operators that keep its axes.
class AxisFollower {
 public:
  AxisFollower(const onnx::GraphProto& graph, Port& port) : port_(port) {
    for (const onnx::TensorProto& tensor : graph.initializer())
      constants_[tensor.name()] = {tensor.dims().begin(), tensor.dims().end()};
    axes_[port.name] = sequence(std::ssize(port.shape));
  }

  void visit(const onnx::NodeProto& node) {
    if (node.output().empty()) return;
    const std::string& type = node.op_type();
    const auto& dims = attribute_of(node, "value").t().dims();
    if (type == "Constant") constants_[node.output(0)] = {dims.begin(), dims.end()};
    if (node.input().empty()) return;
    static const std::set<std::string> keeping = {
        "Add", "BatchNormalization", "Cast", "Clip", "DequantizeLinear", "Div", "Identity",
        "Mul", "QuantizeLinear",     "Relu", "Sub"};
    const bool is_arithmetic = type == "Add" || type == "Sub" || type == "Mul" || type == "Div";
    if (keeping.contains(type) && !is_arithmetic && constants_.contains(node.input(0)))
      constants_[node.output(0)] = constants_[node.input(0)];
    const int own = is_arithmetic && node.input_size() == 2 && !axes_.contains(node.input(0)) ? 1 : 0;
    if (!axes_.contains(node.input(own))) return;
    const Integers axes = axes_[node.input(own)];
    if (node.input_size() > 1 && constants_.contains(node.input(1 - own)))
      meet(node, axes, constants_[node.input(1 - own)], is_arithmetic);
    if (keeping.contains(type)) axes_[node.output(0)] = axes;
    const auto& order = attribute_of(node, "perm").ints();
    if (type == "Transpose" && std::ranges::is_permutation(order, sequence(std::ssize(axes)))) {
      Integers& moved = axes_[node.output(0)];
      for (const std::int64_t axis : order) moved.push_back(axes[axis]);
    }
  }

 private:
  void meet(const onnx::NodeProto& node, const Integers& axes, const Shape& weights, bool is_arithmetic) {
    const std::string& type = node.op_type();
    if (axes.size() < 2 || weights.empty() || weights.size() > axes.size()) return;
    if (type.ends_with("Conv") && weights.size() > 2)
      force(axes[1], weights[1], std::max<std::int64_t>(attribute_of(node, "group").i(), 1));
    if (type == "BatchNormalization") force(axes[1], weights[0]);
    if (type == "MatMul" && weights.size() == 2) force(axes.back(), weights[0]);
    for (size_t i = 0; i < weights.size() && is_arithmetic; ++i) {
      if (weights[i] > 1) force(axes[axes.size() - weights.size() + i], weights[i]);
    }
  }

  void force(std::int64_t axis, std::int64_t size, std::int64_t groups = 1) {
    const bool is_sane = size > 0 && size <= limits::kVariables / groups;
    if (axis > 0 && port_.shape[axis] == Port::kSymbolic && is_sane) port_.shape[axis] = size * groups;
  }

  Port& port_;
  std::map<std::string, Shape> constants_;
  /// By tensor: the port's axis that each of its own is.
  std::map<std::string, Integers> axes_;
};

}  // namespace

void settle_forced_sizes(const onnx::GraphProto& graph, std::vector<Port>& ports) {
  for (Port& port : ports) {
    if (port.shape.size() < 2 || std::count(port.shape.begin() + 1, port.shape.end(), Port::kSymbolic) == 0)
      continue;
    AxisFollower follower(graph, port);
    for (const onnx::NodeProto& node : graph.node()) follower.visit(node);
  }
}

}  // namespace harrow
