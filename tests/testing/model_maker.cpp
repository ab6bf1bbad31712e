#include "testing/model_maker.h"

#include <fmt/format.h>
#include <onnx-ml.pb.h>

#include <cmath>

#include "support/overloaded.h"

namespace harrow::testing {
namespace {

void set_attribute(onnx::AttributeProto& attribute, const Attributes::mapped_type& value) {
  std::visit(Overloaded{
                 [&](int number) { attribute.set_i(number); },
                 [&](float number) { attribute.set_f(number); },
                 [&](const std::string& text) { attribute.set_s(text); },
                 [&](const Shape& numbers) { attribute.mutable_ints()->Add(numbers.begin(), numbers.end()); },
                 [&](const std::vector<float>& numbers) {
                   attribute.mutable_floats()->Add(numbers.begin(), numbers.end());
                 },
             },
             value);
  using Proto = onnx::AttributeProto;
  attribute.set_type(
      std::array{Proto::INT, Proto::FLOAT, Proto::STRING, Proto::INTS, Proto::FLOATS}[value.index()]);
}

}  // namespace

ModelMaker::ModelMaker(int opset, std::uint64_t seed)
    : model_(std::make_unique<onnx::ModelProto>()), random_(seed) {
  model_->set_ir_version(8);
  model_->add_opset_import()->set_version(opset);
  model_->mutable_graph()->set_name("test");
}

ModelMaker::~ModelMaker() = default;

std::string ModelMaker::input(const Shape& shape) {
  onnx::ValueInfoProto& info = *model_->mutable_graph()->add_input();
  info.set_name(new_name());
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  for (const std::int64_t size : shape) {
    onnx::TensorShapeProto::Dimension& dimension = *type.mutable_shape()->add_dim();
    size < 0 ? dimension.set_dim_param("N") : dimension.set_dim_value(size);
  }
  return info.name();
}

std::string ModelMaker::constant(const Shape& shape, const std::vector<float>& values) {
  onnx::TensorProto& tensor = *model_->mutable_graph()->add_initializer();
  tensor.set_name(new_name());
  tensor.set_data_type(onnx::TensorProto::FLOAT);
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  tensor.mutable_float_data()->Add(values.begin(), values.end());
  return tensor.name();
}

std::string ModelMaker::integers(const Shape& values) {
  onnx::TensorProto& tensor = *model_->mutable_graph()->add_initializer();
  tensor.set_name(new_name());
  tensor.set_data_type(onnx::TensorProto::INT64);
  tensor.add_dims(std::ssize(values));
  tensor.set_raw_data(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(std::int64_t));
  return tensor.name();
}

std::string ModelMaker::weights(const Shape& shape, float low, float high) {
  std::vector<float> values(element_count(shape));
  for (float& value : values) value = random_.uniform(low, high);
  return constant(shape, values);
}

std::string ModelMaker::node(const std::string& type, const std::vector<std::string>& inputs,
                             const Attributes& attributes) {
  return nodes(type, inputs, attributes, 1).front();
}

std::vector<std::string> ModelMaker::nodes(const std::string& type, const std::vector<std::string>& inputs,
                                           const Attributes& attributes, int outputs) {
  onnx::NodeProto& node = *model_->mutable_graph()->add_node();
  node.set_op_type(type);
  for (const std::string& name : inputs) node.add_input(name);
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    set_attribute(attribute, value);
  }
  for (int i = 0; i < outputs; ++i) node.add_output(new_name());
  return {node.output().begin(), node.output().end()};
}

std::string ModelMaker::perceptron(const Shape& widths) {
  std::string x = input({1, widths[0]});
  for (size_t layer = 1; layer < widths.size(); ++layer) {
    const float reach = 2 / std::sqrt(static_cast<float>(widths[layer - 1]));
    if (layer > 1) x = node("Relu", {x});
    x = node("Gemm", {x, weights({widths[layer - 1], widths[layer]}, -reach, reach),
                      weights({widths[layer]}, -0.2F, 0.2F)});
  }
  return x;
}

std::string ModelMaker::finish(const std::vector<std::string>& outputs) {
  for (const std::string& name : outputs) {
    onnx::ValueInfoProto& info = *model_->mutable_graph()->add_output();
    info.set_name(name);
    info.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
  }
  return model_->SerializeAsString();
}

std::string box_spec(int inputs, int outputs, double low, double high, const std::string& unsafe) {
  std::string text;
  for (int i = 0; i < inputs; ++i) {
    text += fmt::format("(declare-const X_{0} Real) (assert (>= X_{0} {1})) (assert (<= X_{0} {2}))\n", i,
                        low, high);
  }
  for (int i = 0; i < outputs; ++i) text += fmt::format("(declare-const Y_{} Real)\n", i);
  return text + fmt::format("(assert {})\n", unsafe);
}

}  // namespace harrow::testing
