#include "model/onnx/operator.h"

#include "support/text.h"

namespace harrow {

const Value& Call::input(size_t position) const {
  if (position < inputs.size()) {
    if (const std::optional<Value>& value = inputs[position]) return *value;
  }
  throw Unsupported(fmt::format("input {} is missing", position));
}

std::vector<Value> Call::all_inputs() const {
  std::vector<Value> values = {input(0)};
  for (size_t position = 1; position < inputs.size(); ++position) values.push_back(input(position));
  return values;
}

const Value* Call::attribute(const std::string& name) const {
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : std::get_if<Value>(&found->second);
}

std::int64_t Call::integer(const std::string& name, std::int64_t fallback) const {
  return integers(name, {fallback}).at(0);
}

Integers Call::integers(const std::string& name, const Integers& fallback) const {
  const Value* value = attribute(name);
  return value != nullptr ? value->as_integers() : fallback;
}

float Call::real(const std::string& name, float fallback) const {
  const Value* value = attribute(name);
  return value != nullptr ? value->as_scalar() : fallback;
}

std::string Call::text(const std::string& name, const std::string& fallback) const {
  const auto found = attributes.find(name);
  const std::string* value = found == attributes.end() ? nullptr : std::get_if<std::string>(&found->second);
  return value != nullptr ? *value : fallback;
}

std::vector<std::string> Call::texts(const std::string& name) const {
  const auto found = attributes.find(name);
  const auto* list =
      found == attributes.end() ? nullptr : std::get_if<std::vector<std::string>>(&found->second);
  return list != nullptr ? *list : std::vector<std::string>();
}

const Body& Call::body(const std::string& name) const {
  const auto found = attributes.find(name);
  const Body* graph = found == attributes.end() ? nullptr : std::get_if<Body>(&found->second);
  if (graph == nullptr) throw Unsupported(fmt::format("its {} is missing", name));
  return *graph;
}

Formula Call::as(const std::string& type, std::vector<std::optional<Value>> operands) const {
  return as(type, std::move(operands), attributes);
}

Formula Call::as(const std::string& type, std::vector<std::optional<Value>> operands,
                 std::map<std::string, Attribute> given) const {
  const auto lowering = operator_table().find(type);
  require(lowering != operator_table().end(), "it applies {}", excerpt(type));
  return {build, lowering->second({build, opset, std::move(operands), std::move(given), 1, strings}).at(0)};
}

const Value* Call::setting(const std::string& name, size_t position) const {
  return has_input(position) ? &input(position) : attribute(name);
}

Integers Call::integer_setting(const std::string& name, size_t position, const Integers& fallback) const {
  const Value* value = setting(name, position);
  return value != nullptr ? value->as_integers() : fallback;
}

const OperatorTable& operator_table() {
  static const OperatorTable table = [] {
    OperatorTable all;
    for (const auto part :
         {activation_operators,   arithmetic_operators,    blocked_operators,   constant_operators,
          control_flow_operators, fused_operators,         indexing_operators,  linear_operators,
          movement_operators,     normalization_operators, quantized_operators, ranking_operators,
          recurrent_operators,    reduction_operators,     resize_operators,    sampling_operators,
          sequence_operators,     spectral_operators,      tabular_operators,   tree_operators,
          window_operators}) {
      all.merge(part());
    }
    return all;
  }();
  return table;
}

Lowering single(std::function<Value(const Call&)> lower) {
  return [lower = std::move(lower)](const Call& call) { return std::vector{lower(call)}; };
}

}  // namespace harrow
