#include "model/onnx/proto.h"

#include <bit>
#include <cstring>

namespace harrow {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores raw data little-endian");

using TensorVisit = std::function<void(onnx::TensorProto&)>;

template <typename Element, typename Field>
std::vector<Element> convert(const Field& field) {
  std::vector<Element> elements;
  elements.reserve(field.size());
  for (const auto value : field) elements.push_back(static_cast<Element>(value));
  return elements;
}

/// `same` says that the bytes need no converting.
template <typename Element>
std::vector<Element> convert_raw(const std::string& raw, ElementType type, bool same) {
  const size_t size = element_size(type);
  std::vector<Element> elements(raw.size() / size);
  if (same && !elements.empty()) std::memcpy(elements.data(), raw.data(), elements.size() * size);
  if (same) return elements;
  std::vector<double> values(elements.size());
  read_elements(type, reinterpret_cast<const std::byte*>(raw.data()), values);
  std::ranges::transform(values, elements.begin(), [&](double value) {
    return static_cast<Element>(is_real(type) ? nearest_value(ElementType::kFloat32, value) : value);
  });
  return elements;
}

std::vector<float> read_reals(const onnx::TensorProto& tensor, ElementType type) {
  if (!tensor.raw_data().empty())
    return convert_raw<float>(tensor.raw_data(), type, type == ElementType::kFloat32);
  if (type == ElementType::kFloat32) return convert<float>(tensor.float_data());
  if (type == ElementType::kFloat64) return convert<float>(tensor.double_data());
  std::vector<float> halves;  // each in the low bits of an integer
  for (const std::int32_t& bits : tensor.int32_data()) {
    double value = 0;
    read_elements(type, reinterpret_cast<const std::byte*>(&bits), {&value, 1});
    halves.push_back(static_cast<float>(value));
  }
  return halves;
}

Integers read_integers(const onnx::TensorProto& tensor, ElementType type) {
  if (!tensor.raw_data().empty())
    return convert_raw<std::int64_t>(tensor.raw_data(), type, element_size(type) == sizeof(std::int64_t));
  if (type == ElementType::kInt64) return convert<std::int64_t>(tensor.int64_data());
  if (type == ElementType::kUint32 || type == ElementType::kUint64)
    return convert<std::int64_t>(tensor.uint64_data());
  return convert<std::int64_t>(tensor.int32_data());
}

void visit_sparse(onnx::SparseTensorProto& tensor, const TensorVisit& visit) {
  if (tensor.has_values()) visit(*tensor.mutable_values());
  if (tensor.has_indices()) visit(*tensor.mutable_indices());
}

void visit_graph(onnx::GraphProto& graph, const TensorVisit& visit);

void visit_attribute(onnx::AttributeProto& attribute, const TensorVisit& visit) {
  if (attribute.has_t()) visit(*attribute.mutable_t());
  if (attribute.has_g()) visit_graph(*attribute.mutable_g(), visit);
  if (attribute.has_sparse_tensor()) visit_sparse(*attribute.mutable_sparse_tensor(), visit);
  for (onnx::TensorProto& tensor : *attribute.mutable_tensors()) visit(tensor);
  for (onnx::GraphProto& graph : *attribute.mutable_graphs()) visit_graph(graph, visit);
  for (onnx::SparseTensorProto& tensor : *attribute.mutable_sparse_tensors()) visit_sparse(tensor, visit);
}

void visit_nodes(google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, const TensorVisit& visit) {
  for (onnx::NodeProto& node : nodes) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) visit_attribute(attribute, visit);
  }
}

void visit_graph(onnx::GraphProto& graph, const TensorVisit& visit) {
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) visit(tensor);
  for (onnx::SparseTensorProto& tensor : *graph.mutable_sparse_initializer()) visit_sparse(tensor, visit);
  visit_nodes(*graph.mutable_node(), visit);
}

}  // namespace

std::int64_t standard_opset(const OpsetList& opsets, std::int64_t fallback) {
  for (const onnx::OperatorSetIdProto& set : opsets) {
    if (is_standard_domain(set.domain())) fallback = set.version();
  }
  return fallback;
}

Value read_constant(const onnx::TensorProto& tensor, const StringCodes& strings) {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  check_shape(shape);
  const std::optional<ElementType> type = type_of_onnx_code(tensor.data_type());
  Value value;
  if (type) {
    value = is_real(*type) ? Value::of(shape, read_reals(tensor, *type))
                           : Value::of(shape, read_integers(tensor, *type));
  } else if (tensor.data_type() == onnx::TensorProto::STRING) {
    value = Value::of(shape, codes_of({tensor.string_data().begin(), tensor.string_data().end()}, strings));
  } else {
    require(tensor.data_type() == onnx::TensorProto::INT4 || tensor.data_type() == onnx::TensorProto::UINT4,
            "a constant of element type {}", tensor.data_type());
    Integers halves = nibbles_of(read_integers(tensor, ElementType::kUint8));
    if (element_count(shape) % 2 == 1 && !halves.empty()) halves.pop_back();
    for (std::int64_t& half : halves)
      half -= tensor.data_type() == onnx::TensorProto::INT4 && half > 7 ? 16 : 0;
    value = Value::of(shape, std::move(halves));
  }
  value.onnx_type = tensor.data_type();
  return value;
}

std::string add_node(onnx::GraphProto& graph, const char* type, const std::vector<std::string>& inputs,
                     std::string output) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(type);
  node.mutable_input()->Assign(inputs.begin(), inputs.end());
  node.add_output(output);
  return output;
}

void for_each_tensor(onnx::ModelProto& model, const TensorVisit& visit) {
  visit_graph(*model.mutable_graph(), visit);
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    visit_nodes(*function.mutable_node(), visit);
    for (onnx::AttributeProto& attribute : *function.mutable_attribute_proto())
      visit_attribute(attribute, visit);
  }
}

void for_each_read(const onnx::NodeProto& node, const std::function<void(const std::string&)>& visit) {
  for (const std::string& name : node.input()) visit(name);
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) for_each_read(inner, visit);
    for (const onnx::ValueInfoProto& output : attribute.g().output()) visit(output.name());
  }
}

}  // namespace harrow
