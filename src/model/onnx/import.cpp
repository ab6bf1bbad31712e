#include "model/onnx/import.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

#include "model/onnx/operator.h"
#include "model/onnx/proto.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

using Attributes = std::map<std::string, const onnx::AttributeProto*>;
using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

std::variant<Value, std::string> read_attribute(const onnx::AttributeProto& attribute) {
  switch (attribute.type()) {
    case onnx::AttributeProto::FLOAT: return Value::scalar(attribute.f());
    case onnx::AttributeProto::INT: return Value::integer(attribute.i());
    case onnx::AttributeProto::FLOATS:
      return Value::of({attribute.floats_size()},
                       std::vector<float>(attribute.floats().begin(), attribute.floats().end()));
    case onnx::AttributeProto::INTS:
      return Value::of({attribute.ints_size()}, Integers(attribute.ints().begin(), attribute.ints().end()));
    case onnx::AttributeProto::TENSOR: return read_constant(attribute.t());
    case onnx::AttributeProto::STRING: return attribute.s();
    default: throw Unsupported(fmt::format("the type of attribute {}", excerpt(attribute.name())));
  }
}

/// The names of a graph, of a branch inside it, or of one call of a function.
struct Scope {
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
      return values[name] = read_constant(*weights->second);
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

class Importer {
 public:
  /// Both the room for constants and that for values grow by `allowance`.
  Importer(int inputs, std::int64_t allowance)
      : build_(inputs, std::min(limits::kLeastRoom + allowance, limits::kMostRoom)),
        most_values_(limits::kLeastValues + allowance) {}

  void add(const Network& network) {
    model_ = network.file.proto.get();
    Scope scope{.opset = network.file.opset};
    scope.add_initializers(model_->graph());
    for (const Port& port : network.inputs) attempt([&] { scope.values[port.name] = next_input(port); });
    std::vector<std::string> results = network.hidden;
    for (const onnx::ValueInfoProto& output : model_->graph().output()) results.push_back(output.name());
    const auto needed = needed_nodes(model_->graph().node(), {results.begin(), results.end()});
    result_.has_idle_nodes = result_.has_idle_nodes || std::ssize(needed) < model_->graph().node_size();
    for (const onnx::NodeProto* node : needed) {
      if (attempt([&] { lower(*node, scope); })) continue;
      for_each_read(*node, [&](const std::string& name) {
        if (const auto read = scope.values.find(name); read != scope.values.end()) observe(read->second);
      });
    }
    for (const std::string& name : results) {
      attempt([&] {
        const Value& value = scope.lookup(name);
        observe(value);
        outputs_.push_back(build_.reshape(value, {value.size()}));
      });
    }
  }

  Import finish() && {
    attempt([&] {
      if (!result_.obstacle.empty()) return;
      std::int64_t values = 0;
      for (const Node& node : build_.graph().nodes)
        values += node.as<op::Reshape>() != nullptr ? 0 : node.size();
      require(values <= most_values_, "its tensors are too large for the size of its file and inputs");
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
    if (!value.constant()) result_.observed.push_back(value.node);
    if (!value.items) return;
    for (const Value& item : *value.items) {
      if (!item.constant()) result_.observed.push_back(item.node);
    }
  }

  Value next_input(const Port& port) {
    const std::int64_t size = element_count(port.shape);
    const Integers elements = sequence(size, std::exchange(inputs_taken_, inputs_taken_ + size));
    const Formula value = Formula(build_, build_.pick(build_.input(), {elements})).reshape(port.shape);
    return is_real(port.type) ? value : as_whole(value.apply(op::Unary::Kind::kRound));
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
    std::vector<Value> results;
    if (function != functions.end()) {
      results = call_function(*function, node, scope);
    } else if (node.op_type() == "If" && node.input_size() == 1) {
      results = take_branch(node, scope);
    } else {
      results = call_operator(node, scope);
    }
    for (int i = 0; i < node.output_size() && i < std::ssize(results); ++i)
      scope.values[node.output(i)] = results[i];
  }

  std::vector<Value> call_operator(const onnx::NodeProto& node, Scope& scope) {
    const auto lowering = operator_table().find(node.op_type());
    require(lowering != operator_table().end() && is_standard_domain(node.domain()),
            "operator {} is not supported", excerpt(node.op_type()));
    const auto explain = [&](const char* cause) {
      const std::string name = node.name().empty() ? "" : " " + excerpt(node.name());
      return Unsupported(fmt::format("{} node{} is not supported: {}", node.op_type(), name, cause));
    };
    try {
      Call call{build_, scope.opset, {}, {}, static_cast<size_t>(node.output_size())};
      bool whole = !node.op_type().starts_with("Cast");  // a result is of integers if all inputs are
      for (const std::string& name : node.input()) {
        const std::optional<Value>& input = call.inputs.emplace_back(
            is_absent(name, scope) ? std::nullopt : std::optional(scope.lookup(name)));
        whole = whole && (!input || input->is_integer());
        if (input) build_.check_room(input->shape);
      }
      for (const auto& [name, attribute] : attributes_of(node, scope))
        call.attributes[name] = read_attribute(*attribute);
      std::vector<Value> results = lowering->second(call);
      for (Value& result : results) result.whole = !result.constant() && (result.whole || whole);
      return results;
    } catch (const Unsupported& obstacle) {
      throw explain(obstacle.what());
    } catch (const std::out_of_range&) {
      throw explain("an attribute or a shape has too few entries");
    }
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
    Scope scope{.opset = standard_opset(function.opset_import(), caller.opset),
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

  /// Exporters branch on shapes, which are constant here.
  std::vector<Value> take_branch(const onnx::NodeProto& node, Scope& outer) {
    const Value& condition = outer.lookup(node.input(0));
    require(condition.constant(), "an If node branches on the input");
    const onnx::AttributeProto* branch =
        attributes_of(node, outer)[condition.as_scalar() != 0 ? "then_branch" : "else_branch"];
    if (branch == nullptr) throw Unsupported("an If node lacks a branch");
    Scope scope{.outer = &outer,
                .opset = outer.opset,
                .depth = outer.depth + 1,
                .attributes = outer.attributes,
                .absent = outer.absent};
    scope.add_initializers(branch->g());
    for (const onnx::NodeProto& inner : branch->g().node()) lower(inner, scope);
    std::vector<Value> results;
    for (const onnx::ValueInfoProto& output : branch->g().output())
      results.push_back(scope.lookup(output.name()));
    return results;
  }

  Builder build_;
  std::int64_t most_values_;
  const onnx::ModelProto* model_ = nullptr;
  std::int64_t inputs_taken_ = 0;
  std::vector<Value> outputs_;
  Import result_;
};

}  // namespace

Import import_networks(std::span<const Network> networks, int inputs) {
  std::int64_t allowance = limits::kRoomPerInput * inputs;
  for (const Network& network : networks) allowance += limits::kRoomPerByte * std::ssize(*network.file.bytes);
  Importer importer(inputs, allowance);
  for (const Network& network : networks) importer.add(network);
  return std::move(importer).finish();
}

}  // namespace harrow
