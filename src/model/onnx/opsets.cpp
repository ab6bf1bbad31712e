#include "model/onnx/opsets.h"

#include <algorithm>
#include <map>
#include <optional>

#include "model/onnx/proto.h"

namespace harrow {
namespace {

constexpr std::int64_t kLastIrVersion = 13;

std::optional<onnx::AttributeProto> take_attribute(onnx::NodeProto& node, std::string_view name) {
  auto& all = *node.mutable_attribute();
  const auto found = std::ranges::find(all, name, &onnx::AttributeProto::name);
  if (found == all.end()) return std::nullopt;
  onnx::AttributeProto taken = *found;
  all.erase(found);
  return taken;
}

/// Brings the nodes of a graph from an opset below 7 to that one.
class Upgrade {
 public:
  Upgrade(onnx::GraphProto& graph, std::int64_t opset) : graph_(graph), opset_(opset) {
    for (const auto* infos : {&graph.input(), &graph.value_info()}) {
      for (const onnx::ValueInfoProto& info : *infos) {
        if (info.type().tensor_type().has_shape())
          ranks_[info.name()] = info.type().tensor_type().shape().dim_size();
      }
    }
    for (const onnx::TensorProto& tensor : graph.initializer()) ranks_[tensor.name()] = tensor.dims_size();
  }

  void apply() {
    google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
    nodes.Swap(graph_.mutable_node());
    for (onnx::NodeProto& node : nodes) {
      if (is_standard_domain(node.domain())) upgrade(node);
      *graph_.add_node() = std::move(node);
    }
  }

 private:
  void upgrade(onnx::NodeProto& node) {
    for (const char* gone : {"consumed_inputs", "is_test", "output_sequence"}) take_attribute(node, gone);
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) Upgrade(*attribute.mutable_g(), opset_).apply();
      if (attribute.name() == "paddings") attribute.set_name("pads");
      if (attribute.has_t() && !node.output().empty()) ranks_[node.output(0)] = attribute.t().dims_size();
    }
    const std::string& type = node.op_type();
    if (const auto broadcast = take_attribute(node, "broadcast")) {
      if (const auto axis = take_attribute(node, "axis"); axis && broadcast->i() != 0) align(node, axis->i());
    } else if (type == "PRelu" && node.input_size() == 2 && ranks_.contains(node.input(1)) &&
               ranks_[node.input(1)] == 1) {
      align(node, 1);
    } else if (type == "Reshape") {
      if (const auto shape = take_attribute(node, "shape"))
        node.add_input(constant({shape->ints().begin(), shape->ints().end()}));
    } else if (type == "Concat") {
      const auto axis = take_attribute(node, "axis");
      set_attribute(node, "axis", axis ? axis->i() : 1);
    } else if (type == "Cast" && opset_ < 6) {
      onnx::TensorProto::DataType code = onnx::TensorProto::UNDEFINED;
      const onnx::AttributeProto name = take_attribute(node, "to").value_or(onnx::AttributeProto());
      set_attribute(node, "to",
                    onnx::TensorProto::DataType_Parse(name.s(), &code) ? std::int64_t{code} : name.i());
    } else if (type == "Selu" && opset_ < 6) {
      default_to(node, "alpha", 1.6732F);
      default_to(node, "gamma", 1.0507F);
    } else if (type == "Upsample") {
      upgrade_upsample(node);
    }
  }

  static void default_to(onnx::NodeProto& node, const char* name, float usual) {
    const auto given = take_attribute(node, name);
    onnx::AttributeProto& attribute = add_attribute(node, name, onnx::AttributeProto::FLOAT);
    attribute.set_f(given ? given->f() : usual);
  }

  static void upgrade_upsample(onnx::NodeProto& node) {
    const auto height = take_attribute(node, "height_scale");
    const auto width = take_attribute(node, "width_scale");
    if (!height || !width) return;
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.s() == "bilinear") attribute.set_s("linear");
    }
    onnx::AttributeProto& scales = add_attribute(node, "scales", onnx::AttributeProto::FLOATS);
    for (const float scale : {1.0F, 1.0F, height->f(), width->f()}) scales.add_floats(scale);
  }

  /// The second operand began at `axis` of the first. It gets an axis of size 1 for each that follows it
  /// there.
  void align(onnx::NodeProto& node, std::int64_t axis) {
    constexpr std::int64_t kPastAnyAxis = 1 << 10;
    if (axis < 0 || axis > kPastAnyAxis || node.input_size() != 2) return;
    const std::string rest = add("Slice", {add("Shape", {node.input(0)})});
    add_attribute(last(), "starts", onnx::AttributeProto::INTS).add_ints(axis);
    add_attribute(last(), "ends", onnx::AttributeProto::INTS).add_ints(kPastAnyAxis);
    const std::string own = add("Shape", {node.input(1)});
    const std::string missing = add("Sub", {add("Shape", {rest}), add("Shape", {own})});
    const std::string shape = add("Concat", {own, add("Tile", {constant({1}), missing})});
    set_attribute(last(), "axis", 0);
    node.set_input(1, add("Reshape", {node.input(1), shape}));
  }

  std::string constant(const Integers& values) {
    std::string name = add("Constant", {});
    onnx::TensorProto& tensor = *add_attribute(last(), "value", onnx::AttributeProto::TENSOR).mutable_t();
    tensor.set_data_type(onnx::TensorProto::INT64);
    tensor.add_dims(std::ssize(values));
    tensor.mutable_int64_data()->Assign(values.begin(), values.end());
    return name;
  }

  std::string add(const char* type, const std::vector<std::string>& inputs) {
    return add_node(graph_, type, inputs, fmt::format("harrow/{}/{}", graph_.name(), graph_.node_size()));
  }

  onnx::NodeProto& last() { return *graph_.mutable_node(graph_.node_size() - 1); }

  static onnx::AttributeProto& add_attribute(onnx::NodeProto& node, const char* name,
                                             onnx::AttributeProto::AttributeType type) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    attribute.set_type(type);
    return attribute;
  }

  static void set_attribute(onnx::NodeProto& node, const char* name, std::int64_t value) {
    add_attribute(node, name, onnx::AttributeProto::INT).set_i(value);
  }

  onnx::GraphProto& graph_;
  std::int64_t opset_;
  std::map<std::string, int> ranks_;
};

/// Later opsets mostly add operators and types, and ONNX Runtime refuses a model that uses those.
void restamp(OpsetList& opsets, std::int64_t last) {
  for (onnx::OperatorSetIdProto& set : opsets) {
    if (is_standard_domain(set.domain())) set.set_version(std::clamp(set.version(), kFirstOpset, last));
  }
}

/// Opset 22 has only given these more types, and ONNX Runtime has not followed.
bool needs_opset_21(const onnx::NodeProto& node) {
  const auto has_any = [](const onnx::AttributeProto& attribute) {
    return std::ranges::any_of(attribute.g().node(), needs_opset_21);
  };
  return node.op_type() == "LpNormalization" || node.op_type() == "RoiAlign" ||
         std::ranges::any_of(node.attribute(), has_any);
}

std::int64_t last_opset_for(const onnx::ModelProto& model) {
  const auto needs_it = [](const auto& body) { return std::ranges::any_of(body.node(), needs_opset_21); };
  return needs_it(model.graph()) || std::ranges::any_of(model.functions(), needs_it) ? 21 : kLastOpset;
}

}  // namespace

std::string fit_opsets(onnx::ModelProto& model) {
  constexpr std::int64_t kFirstWithOpsets = 3;
  const bool predates_opsets =
      model.opset_import().empty() && model.ir_version() > 0 && model.ir_version() < kFirstWithOpsets;
  if (predates_opsets) {
    model.add_opset_import()->set_version(1);
    model.set_ir_version(kFirstWithOpsets);
  }
  const std::int64_t opset = standard_opset(model.opset_import(), kFirstOpset);
  const std::int64_t ir_version = model.ir_version();
  model.set_ir_version(std::min(ir_version, kLastIrVersion));
  const std::int64_t last = last_opset_for(model);
  if (opset >= kFirstOpset && opset <= last) {
    return ir_version > kLastIrVersion
               ? fmt::format("read as IR version {}, not {}", kLastIrVersion, ir_version)
               : "";
  }
  restamp(*model.mutable_opset_import(), last);
  for (onnx::FunctionProto& function : *model.mutable_functions())
    restamp(*function.mutable_opset_import(), last);
  if (opset > last) return fmt::format("read as opset {}, not {}", last, opset);
  Upgrade(*model.mutable_graph(), opset).apply();
  return fmt::format("converted from opset {} to {}", opset, kFirstOpset);
}

}  // namespace harrow
