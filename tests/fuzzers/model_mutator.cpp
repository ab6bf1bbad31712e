#include "fuzzers/model_mutator.h"

#include <onnx-ml.pb.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/model.h"

namespace harrow::testing {
namespace {

template <typename List>
auto& any_of(List& list, Random& random) {
  return list[static_cast<int>(random.below(list.size()))];
}

std::int64_t odd_integer(Random& random) {
  static constexpr std::array<std::int64_t, 8> kExtremes = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX,
                                                            1 << 29,   1 << 24,   4096,      100};
  return random.chance(0.15F) ? any_of(kExtremes, random) : static_cast<std::int64_t>(random.below(8)) - 2;
}

float odd_real(Random& random) {
  static constexpr std::array kValues = {0.0F, 0.5F, 1.0F, 2.0F, -1.0F, 1e-30F, 1e30F, INFINITY, NAN};
  return any_of(kValues, random);
}

void change_list(google::protobuf::RepeatedField<std::int64_t>& list, Random& random) {
  if (list.empty() || random.chance(0.2F)) return list.Add(odd_integer(random));
  if (random.chance(0.2F)) return list.RemoveLast();
  any_of(list, random) = odd_integer(random);
}

void change_node(onnx::NodeProto& node, onnx::GraphProto& graph, Random& random) {
  static const std::vector<std::string> operators = lowered_operators();
  if (random.chance(0.1F)) return node.set_op_type(any_of(operators, random));
  if (random.chance(0.1F) && !graph.input().empty())
    return node.add_input(any_of(graph.input(), random).name());
  if (node.attribute().empty()) return;
  onnx::AttributeProto& attribute = any_of(*node.mutable_attribute(), random);
  if (attribute.type() == onnx::AttributeProto::INT) attribute.set_i(odd_integer(random));
  if (attribute.type() == onnx::AttributeProto::FLOAT) attribute.set_f(odd_real(random));
  if (attribute.type() == onnx::AttributeProto::INTS) change_list(*attribute.mutable_ints(), random);
}

/// Gives an input other sizes, or makes it a constant of odd values.
void change_input(onnx::ValueInfoProto& input, onnx::GraphProto& graph, Random& random) {
  auto& type = *input.mutable_type()->mutable_tensor_type();
  auto& dimensions = *type.mutable_shape()->mutable_dim();
  if (random.chance(0.1F)) return dimensions.Add()->set_dim_value(1);
  if (!dimensions.empty() && random.chance(0.1F)) return dimensions.RemoveLast();
  if (!dimensions.empty() && random.chance(0.3F))
    return any_of(dimensions, random).set_dim_value(odd_integer(random));
  auto& weights = *graph.mutable_initializer();
  const auto known = std::ranges::find_if(
      weights, [&](const onnx::TensorProto& tensor) { return tensor.name() == input.name(); });
  onnx::TensorProto& tensor = known != weights.end() ? *known : *weights.Add();
  tensor.Clear();
  tensor.set_name(input.name());
  Shape shape;
  for (const auto& dimension : dimensions) tensor.add_dims(shape.emplace_back(dimension.dim_value()));
  const bool real = type.elem_type() == onnx::TensorProto::FLOAT;
  tensor.set_data_type(real ? onnx::TensorProto::FLOAT : onnx::TensorProto::INT64);
  for (std::int64_t i = std::min<std::int64_t>(element_count(shape), 256); i > 0; --i) {
    real ? tensor.add_float_data(odd_real(random)) : tensor.add_int64_data(odd_integer(random));
  }
}

}  // namespace

std::optional<std::string> mutate_model(std::string_view bytes, Random& random) {
  onnx::ModelProto model;
  if (!model.ParseFromString(bytes) || model.graph().node().empty() || model.graph().input().empty())
    return std::nullopt;
  onnx::GraphProto& graph = *model.mutable_graph();
  if (random.chance(0.5F)) {
    change_node(any_of(*graph.mutable_node(), random), graph, random);
  } else {
    change_input(any_of(*graph.mutable_input(), random), graph, random);
  }
  return model.SerializeAsString();
}

}  // namespace harrow::testing
