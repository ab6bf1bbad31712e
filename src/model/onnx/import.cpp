#include "model/onnx/import.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

#include "model/onnx/operator.h"
#include "model/onnx/proto.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Attributes = std::map<std::string, const onnx::AttributeProto*>;
using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

Attribute read_attribute(const onnx::AttributeProto& attribute, const StringCodes& strings) {
  switch (attribute.type()) {
    case onnx::AttributeProto::FLOAT: return Value::scalar(attribute.f());
    case onnx::AttributeProto::INT: return Value::integer(attribute.i());
    case onnx::AttributeProto::FLOATS:
      return Value::of({attribute.floats_size()},
                       std::vector<float>(attribute.floats().begin(), attribute.floats().end()));
    case onnx::AttributeProto::INTS:
      return Value::of({attribute.ints_size()}, Integers(attribute.ints().begin(), attribute.ints().end()));
    case onnx::AttributeProto::TENSOR: return read_constant(attribute.t(), strings);
    case onnx::AttributeProto::STRING: return attribute.s();
    case onnx::AttributeProto::STRINGS:
      return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
    default: throw Unsupported(fmt::format("the type of attribute {}", excerpt(attribute.name())));
  }
}

/// The names of a graph, of one run of a subgraph, or of one call of a function.
struct Scope {
  const StringCodes& strings;
  Scope* outer = nullptr;
  std::int64_t opset = 0;
  int depth = 0;
  /// Those of the call.
  Attributes attributes;
  /// The optional inputs that the call leaves out.
  std::set<std::string> absent;
  std::unordered_map<std::string, const onnx::TensorProto*> initializers;
  std::unordered_map<std::string, Value> values;

  void add_initializers(const onnx::GraphProto& graph) {
    for (const onnx::TensorProto& tensor : graph.initializer()) initializers[tensor.name()] = &tensor;
  }

  const Value& lookup(const std::string& name) {
    if (const auto known = values.find(name); known != values.end()) return known->second;
    if (const auto weights = initializers.find(name); weights != initializers.end())
      return values[name] = read_constant(*weights->second, strings);
    if (outer == nullptr)
      throw Unsupported(fmt::format("tensor {} is not computed before it is used", excerpt(name)));
    return outer->lookup(name);
  }
};

/// The nodes that `wanted` depend on, in order. An exporter may leave others that nothing supports.
std::vector<const onnx::NodeProto*> needed_nodes(const Nodes& nodes, std::set<std::string> wanted) {
  std::vector<const onnx::NodeProto*> needed;
  for (const onnx::NodeProto& node : std::views::reverse(nodes)) {
    if (std::ranges::none_of(node.output(),
                             [&](const std::string& name) { return !name.empty() && wanted.contains(name); }))
      continue;
    needed.push_back(&node);
    for_each_read(node, [&](const std::string& name) { wanted.insert(name); });
  }
  std::ranges::reverse(needed);
  return needed;
}

bool has_trees(const onnx::NodeProto& node) {
  return node.domain() == "ai.onnx.ml" && node.op_type().starts_with("TreeEnsemble");
}

/// Whether the tensor `label`, if there is one, only names the best of some scores.
bool follows_scores(std::string label, const Nodes& nodes) {
  const std::set<std::string> passing = {"Cast", "Flatten", "Identity", "LabelEncoder", "Reshape", "Squeeze"};
  for (const onnx::NodeProto& node : std::views::reverse(nodes)) {
    if (label.empty() || std::ranges::count(node.output(), label) == 0) continue;
    if (has_trees(node) || node.op_type() == "ArgMax") return true;
    const bool picks = node.op_type() == "ArrayFeatureExtractor" || node.op_type() == "Gather";
    if (node.input_size() <= (picks ? 1 : 0) || !(picks || passing.contains(node.op_type()))) return false;
    label = node.input(picks ? 1 : 0);
  }
  return label.empty();
}

class Importer {
 public:
  /// Both the room for constants and that for values grow by `allowance`. With `copies`, a network of a fixed
  /// batch is lowered for that many copies of a sample, and else for the sample alone.
  Importer(std::span<const ElementType> types, std::span<const std::string> strings, std::int64_t allowance,
           bool copies, bool gaps)
      : build_(static_cast<int>(types.size()), std::min(limits::kLeastRoom + allowance, limits::kMostRoom)),
        most_values_(limits::kLeastValues + allowance),
        types_(types),
        copies_(copies),
        gaps_(gaps) {
    for (const std::string& text : strings) strings_.emplace(text, strings_.size());
  }

  void add(const Network& network) {
    model_ = network.file.proto.get();
    batch_ = copies_ ? 1 : network.batch;
    Scope scope{.strings = strings_, .opset = network.file.opset};
    scope.add_initializers(model_->graph());
    add_inputs(network, scope);
    std::vector<std::string> results = network.hidden;
    for (const Output& output : network.outputs) results.push_back(output.name);
    const auto needed = needed_nodes(model_->graph().node(), {results.begin(), results.end()});
    if (std::ranges::any_of(model_->graph().node(), has_trees)) build_.divide_exactly();
    result_.has_own_label = result_.has_own_label || !follows_scores(network.label, model_->graph().node());
    result_.has_idle_nodes = result_.has_idle_nodes || std::ssize(needed) < model_->graph().node_size();
    for (const onnx::NodeProto* node : needed) {
      const size_t ensembles = build_.uses().trees.size();
      try {
        if (attempt([&] { lower(*node, scope); })) continue;
      } catch (const InputError& fault) {
        reject(network.file.path.string(), "in its {} node, {}", node->op_type(), fault.what());
      }
      if (has_trees(*node) && build_.uses().trees.size() > ensembles) continue;  // their splits are known
      for_each_read(*node, [&](const std::string& name) {
        if (const auto read = scope.values.find(name); read != scope.values.end()) observe(read->second);
      });
    }
    for (const std::string& name : results) {
      attempt([&] {
        Value value = scope.lookup(name);
        if (network.batch > 1 && part_of(value.shape, 0, 1) == Shape{network.batch}) {
          require(copies_, "its batch is fixed");
          value = build_.pick_along(value, 0, {0});
        }
        observe(value);
        outputs_.push_back(build_.reshape(value, {value.size()}));
      });
    }
  }

  Import finish() && {
    result_.uses = std::move(build_.uses());
    attempt([&] {
      if (!result_.obstacle.empty()) return;
      std::int64_t values = 0;
      for (const Node& node : build_.graph().nodes)
        values += node.as<op::Reshape>() != nullptr ? 0 : node.size();
      require(values <= most_values_, "its tensors are too large for the size of its file and inputs");
      require(!result_.uses.has_open_sizes || outputs_.size() == 1,
              "several outputs follow a NonMaxSuppression; --outputs chooses one");
      const Value all = build_.concatenate(outputs_, 0);
      result_.graph = std::move(build_).finish(all);
    });
    if (!result_.obstacle.empty()) result_.graph = build_.graph();
    return std::move(result_);
  }

 private:
  /// Lowering goes on after an obstacle, since what can be lowered still tells how the inputs are used.
  template <typename Step>
  bool attempt(const Step& step) {
    try {
      step();
      return true;
    } catch (const Unsupported& obstacle) {
      if (result_.obstacle.empty()) result_.obstacle = obstacle.what();
      return false;
    }
  }

  void observe(const Value& value) {
    if (!value.constant()) build_.uses().observed.push_back(value.node);
    if (!value.items) return;
    for (const Value& item : *value.items) {
      if (!item.constant()) build_.uses().observed.push_back(item.node);
    }
  }

  void add_inputs(const Network& network, Scope& scope) {
    if (network.shares_inputs) inputs_taken_ = 0;
    for (const Port& port : network.inputs) {
      attempt([&] {
        Value value = next_input(port);
        if (copies_ && network.batch > 1)
          value = build_.broadcast(value, joined({network.batch}, part_of(port.shape, 1)));
        value.whole = !is_real(port.type);
        value.onnx_type = onnx_code(port.type);
        scope.values[port.name] = std::move(value);
      });
    }
    for (const auto& [port, number] : network.held) {
      attempt([&] {
        Shape shape = held_shape(port.shape, network.inputs[0].shape);
        if (!shape.empty() && network.batch > 1 && shape[0] == network.batch) shape[0] /= batch_;
        const Formula value(build_, Value::scalar(static_cast<float>(nearest_value(port.type, number))));
        scope.values[port.name] = build_.broadcast(is_real(port.type) ? value : as_whole(value), shape);
      });
    }
  }

  Value next_input(const Port& port) {
    const std::int64_t size = element_count(port.shape);
    const std::int64_t first = std::exchange(inputs_taken_, inputs_taken_ + size);
    Value value = build_.pick(build_.input(), {sequence(size, first)});
    const std::span<const ElementType> types = types_.subspan(first, size);
    if (!std::ranges::all_of(types, is_real)) {
      const Value rounded = build_.unary({.kind = op::Unary::Kind::kRound, .is_cast = true}, value);
      std::vector<int> picks(size);
      for (int i = 0; i < size; ++i) picks[i] = is_real(types[i]) ? i : i + static_cast<int>(size);
      value = std::ranges::none_of(types, is_real) ? rounded : build_.gather({value, rounded}, picks, {size});
    }
    return build_.reshape(value, port.shape);
  }

  void lower(const onnx::NodeProto& node, Scope& scope) {
    require(scope.depth < limits::kCallDepth, "functions or branches nest deeper than {}",
            limits::kCallDepth);
    build_.reserve(
        {16 + node.input_size() + static_cast<std::int64_t>(scope.depth > 0 ? node.ByteSizeLong() : 0)});
    const auto& functions = model_->functions();
    const auto function = std::ranges::find_if(functions, [&](const onnx::FunctionProto& candidate) {
      return candidate.name() == node.op_type() && candidate.domain() == node.domain() &&
             candidate.overload() == node.overload();
    });
    const std::vector<Value> results =
        function != functions.end() ? call_function(*function, node, scope) : call_operator(node, scope);
    for (int i = 0; i < node.output_size() && i < std::ssize(results); ++i)
      scope.values[node.output(i)] = results[i];
  }

  std::vector<Value> call_operator(const onnx::NodeProto& node, Scope& scope) {
    const bool is_standard = is_standard_domain(node.domain());
    const auto lowering =
        operator_table().find(is_standard ? node.op_type() : node.domain() + "." + node.op_type());
    require(lowering != operator_table().end(), "operator {} is not supported", excerpt(node.op_type()));
    const auto explain = [&](const char* cause) {
      const std::string name = node.name().empty() ? "" : " " + excerpt(node.name());
      return Unsupported(fmt::format("{} node{} is not supported: {}", node.op_type(), name, cause));
    };
    try {
      const Call call = resolve(node, scope);
      std::vector<Value> results = lowering->second(call);
      const bool whole = is_standard && keeps_integers(node, call);
      for (Value& result : results) result.whole = !result.constant() && (result.whole || whole);
      return results;
    } catch (const Unsupported& obstacle) {
      throw explain(obstacle.what());
    } catch (const std::out_of_range&) {
      throw explain("an attribute or a shape has too few entries");
    }
  }

  Call resolve(const onnx::NodeProto& node, Scope& scope) {
    Call call{build_, scope.opset, {}, {}, static_cast<size_t>(node.output_size()), &strings_, batch_, gaps_};
    for (const std::string& name : node.input()) {
      const std::optional<Value>& input =
          call.inputs.emplace_back(is_absent(name, scope) ? std::nullopt : std::optional(scope.lookup(name)));
      if (input) build_.check_room(input->shape);
    }
    for (const auto& [name, attribute] : attributes_of(node, scope)) {
      const Body body = [this, attribute, &scope](const std::vector<Value>& inputs) {
        return run_subgraph(attribute->g(), inputs, scope);
      };
      call.attributes[name] = attribute->has_g() ? body : read_attribute(*attribute, strings_);
    }
    return call;
  }

  /// Most operators give integers if all their inputs are.
  static bool keeps_integers(const onnx::NodeProto& node, const Call& call) {
    return !node.op_type().starts_with("Cast") &&
           std::ranges::none_of(node.attribute(), &onnx::AttributeProto::has_g) &&
           std::ranges::all_of(call.inputs,
                               [](const std::optional<Value>& one) { return !one || one->is_integer(); });
  }

  static bool is_absent(const std::string& name, const Scope& scope) {
    return name.empty() || scope.absent.contains(name);
  }

  /// Inside a function, an attribute may stand for one of the call's.
  static Attributes attributes_of(const onnx::NodeProto& node, const Scope& scope) {
    Attributes attributes;
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.ref_attr_name().empty()) {
        attributes[attribute.name()] = &attribute;
      } else if (const auto given = scope.attributes.find(attribute.ref_attr_name());
                 given != scope.attributes.end()) {
        attributes[attribute.name()] = given->second;
      }
    }
    return attributes;
  }

  std::vector<Value> call_function(const onnx::FunctionProto& function, const onnx::NodeProto& node,
                                   Scope& caller) {
    Scope scope{.strings = strings_,
                .opset = standard_opset(function.opset_import(), caller.opset),
                .depth = caller.depth + 1,
                .attributes = attributes_of(node, caller)};
    for (const onnx::AttributeProto& usual : function.attribute_proto())
      scope.attributes.try_emplace(usual.name(), &usual);
    for (int i = 0; i < function.input_size(); ++i) {
      if (i >= node.input_size() || is_absent(node.input(i), caller)) {
        scope.absent.insert(function.input(i));
      } else {
        scope.values[function.input(i)] = caller.lookup(node.input(i));
      }
    }
    for (const onnx::NodeProto& inner : function.node()) lower(inner, scope);
    std::vector<Value> results;
    for (const std::string& name : function.output()) results.push_back(scope.lookup(name));
    return results;
  }

  std::vector<Value> run_subgraph(const onnx::GraphProto& graph, const std::vector<Value>& inputs,
                                  Scope& outer) {
    require(graph.input_size() == std::ssize(inputs), "a subgraph has other inputs than it is given");
    build_.reserve({16, graph.initializer_size() + graph.output_size() + std::ssize(outer.attributes) +
                            std::ssize(outer.absent)});
    Scope scope{.strings = strings_,
                .outer = &outer,
                .opset = outer.opset,
                .depth = outer.depth + 1,
                .attributes = outer.attributes,
                .absent = outer.absent};
    scope.add_initializers(graph);
    for (int i = 0; i < graph.input_size(); ++i) scope.values[graph.input(i).name()] = inputs[i];
    for (const onnx::NodeProto& inner : graph.node()) lower(inner, scope);
    std::vector<Value> results;
    for (const onnx::ValueInfoProto& output : graph.output()) results.push_back(scope.lookup(output.name()));
    return results;
  }

  Builder build_;
  std::int64_t most_values_;
  std::span<const ElementType> types_;
  bool copies_;
  bool gaps_;
  StringCodes strings_;
  const onnx::ModelProto* model_ = nullptr;
  std::int64_t batch_ = 1;  // see Call
  std::int64_t inputs_taken_ = 0;
  std::vector<Value> outputs_;
  Import result_;
};

}  // namespace

Import import_networks(std::span<const Network> networks, std::span<const ElementType> input_types,
                       std::span<const std::string> strings, bool gaps) {
  std::int64_t allowance = limits::kRoomPerInput * std::ssize(input_types);
  for (const Network& network : networks) allowance += limits::kRoomPerByte * std::ssize(*network.file.bytes);
  const auto lowered = [&](bool copies) {
    Importer importer(input_types, strings, allowance, copies, gaps);
    for (const Network& network : networks) importer.add(network);
    return std::move(importer).finish();
  };
  Import alone = lowered(/*copies=*/false);
  if (alone.obstacle.empty() || std::ranges::max_element(networks, {}, &Network::batch)->batch == 1)
    return alone;
  return lowered(/*copies=*/true);
}

}  // namespace harrow
