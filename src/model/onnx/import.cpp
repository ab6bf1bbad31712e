#include "model/onnx/import.h"

#include <onnx-ml.pb.h>

#include <bit>
#include <cstring>
#include <unordered_map>

#include "model/onnx/operator.h"
#include "support/text.h"

namespace harrow {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores raw data little-endian");

/// A tensor's elements lie either in `raw_data`, as `Raw`, or in the typed `field`.
template <typename Element, typename Raw, typename Field>
Value read_elements(const onnx::TensorProto& tensor, const Field& field) {
  const std::string& raw = tensor.raw_data();
  std::vector<Element> elements(raw.empty() ? field.size() : raw.size() / sizeof(Raw));
  for (size_t i = 0; i < elements.size(); ++i) {
    Raw stored{};
    if (!raw.empty()) std::memcpy(&stored, &raw[i * sizeof stored], sizeof stored);
    elements[i] =
        raw.empty() ? static_cast<Element>(field[static_cast<int>(i)]) : static_cast<Element>(stored);
  }
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  check_shape(shape);
  return Value::of(shape, std::move(elements));
}

Value read_tensor(const onnx::TensorProto& tensor) {
  require(tensor.data_location() != onnx::TensorProto::EXTERNAL, "weights in an external file");
  switch (tensor.data_type()) {
    case onnx::TensorProto::FLOAT: return read_elements<float, float>(tensor, tensor.float_data());
    case onnx::TensorProto::DOUBLE: return read_elements<float, double>(tensor, tensor.double_data());
    case onnx::TensorProto::INT64:
      return read_elements<std::int64_t, std::int64_t>(tensor, tensor.int64_data());
    case onnx::TensorProto::INT32:
      return read_elements<std::int64_t, std::int32_t>(tensor, tensor.int32_data());
    case onnx::TensorProto::BOOL:
      return read_elements<std::int64_t, std::uint8_t>(tensor, tensor.int32_data());
    default: throw Unsupported(fmt::format("a constant of element type {}", tensor.data_type()));
  }
}

std::variant<Value, std::string> read_attribute(const onnx::AttributeProto& attribute) {
  switch (attribute.type()) {
    case onnx::AttributeProto::FLOAT: return Value::scalar(attribute.f());
    case onnx::AttributeProto::INT: return Value::of({}, Integers{attribute.i()});
    case onnx::AttributeProto::FLOATS:
      return Value::of({attribute.floats_size()},
                       std::vector<float>(attribute.floats().begin(), attribute.floats().end()));
    case onnx::AttributeProto::INTS:
      return Value::of({attribute.ints_size()}, Integers(attribute.ints().begin(), attribute.ints().end()));
    case onnx::AttributeProto::TENSOR: return read_tensor(attribute.t());
    case onnx::AttributeProto::STRING: return attribute.s();
    default: throw Unsupported(fmt::format("the type of attribute {}", excerpt(attribute.name())));
  }
}

const OperatorTable& operators() {
  static const OperatorTable table = [] {
    OperatorTable all = elementwise_operators();
    all.merge(movement_operators());
    all.merge(reduction_operators());
    all.merge(linear_operators());
    all.merge(window_operators());
    return all;
  }();
  return table;
}

class Importer {
 public:
  Importer(const onnx::GraphProto& proto, const std::vector<Port>& inputs, int input_count,
           std::int64_t opset)
      : build_(input_count), opset_(opset) {
    for (const onnx::TensorProto& tensor : proto.initializer()) initializers_[tensor.name()] = &tensor;
    std::int64_t start = 0;
    for (const Port& port : inputs) {
      const std::int64_t size = element_count(port.shape);
      values_[port.name] = build_.reshape(build_.pick(build_.input(), {sequence(size, start)}), port.shape);
      start += size;
    }
  }

  void lower(const onnx::NodeProto& node) {
    const auto lowering = operators().find(node.op_type());
    require(lowering != operators().end() && is_standard_domain(node.domain()),
            "operator {} is not supported", excerpt(node.op_type()));
    const auto explain = [&](const char* cause) {
      const std::string name = node.name().empty() ? "" : " " + excerpt(node.name());
      return Unsupported(fmt::format("{} node{} is not supported: {}", node.op_type(), name, cause));
    };
    try {
      const std::vector<Value> results = lowering->second(resolve(node));
      for (int i = 0; i < node.output_size() && i < std::ssize(results); ++i)
        values_[node.output(i)] = results[i];
    } catch (const Unsupported& obstacle) {
      throw explain(obstacle.what());
    } catch (const std::out_of_range&) {
      throw explain("an attribute or a shape has too few entries");
    }
  }

  Graph finish(const onnx::GraphProto& proto) && {
    std::vector<Value> flat;
    for (const onnx::ValueInfoProto& output : proto.output()) {
      const Value& value = lookup(output.name());
      flat.push_back(build_.reshape(value, {value.size()}));
    }
    const Value all = build_.concatenate(flat, 0);
    return std::move(build_).finish(all);
  }

 private:
  Call resolve(const onnx::NodeProto& node) {
    Call call{build_, opset_, {}, {}, static_cast<size_t>(node.output_size())};
    for (const std::string& name : node.input()) {
      call.inputs.push_back(name.empty() ? std::nullopt : std::optional(lookup(name)));
    }
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      call.attributes[attribute.name()] = read_attribute(attribute);
    }
    return call;
  }

  const Value& lookup(const std::string& name) {
    if (const auto known = values_.find(name); known != values_.end()) return known->second;
    const auto initializer = initializers_.find(name);
    require(initializer != initializers_.end(), "tensor {} is not computed before it is used", excerpt(name));
    return values_[name] = read_tensor(*initializer->second);
  }

  Builder build_;
  std::int64_t opset_;
  std::unordered_map<std::string, const onnx::TensorProto*> initializers_;
  std::unordered_map<std::string, Value> values_;
};

}  // namespace

Graph import_graph(const onnx::GraphProto& proto, const std::vector<Port>& inputs, std::int64_t opset) {
  std::int64_t input_count = 0;
  for (const Port& port : inputs) input_count += element_count(port.shape);
  Importer importer(proto, inputs, static_cast<int>(input_count), opset);
  for (const onnx::NodeProto& node : proto.node()) importer.lower(node);
  return std::move(importer).finish(proto);
}

}  // namespace harrow
