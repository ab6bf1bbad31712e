#include "model/model.h"

#include <onnx-ml.pb.h>

#include <set>

#include "model/onnx/import.h"
#include "model/onnx/value.h"
#include "model/rewrite.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

Port read_port(const onnx::ValueInfoProto& info, const std::string& file) {
  const onnx::TypeProto::Tensor& tensor = info.type().tensor_type();
  const int type = tensor.elem_type();
  if (type != onnx::TensorProto::FLOAT && type != onnx::TensorProto::DOUBLE) {
    reject(file, "input {} has type {}; only float32 and float64 inputs can be searched",
           excerpt(info.name()),
           onnx::TensorProto::DataType_IsValid(type) ? onnx::TensorProto::DataType_Name(type) : "unknown");
  }
  if (!tensor.has_shape())
    reject(file, "input {} has no shape; export the model with one", excerpt(info.name()));
  Port port{
      info.name(), type == onnx::TensorProto::FLOAT ? ElementType::kFloat32 : ElementType::kFloat64, {}};
  for (const auto& dimension : tensor.shape().dim())
    port.shape.push_back(std::max<std::int64_t>(dimension.dim_value(), 1));
  return port;
}

std::vector<Port> read_inputs(const onnx::GraphProto& graph, const std::string& file) {
  std::set<std::string> weights;
  for (const onnx::TensorProto& tensor : graph.initializer()) weights.insert(tensor.name());
  std::vector<Port> inputs;
  std::int64_t room = limits::kVariables;
  for (const onnx::ValueInfoProto& info : graph.input()) {
    if (weights.contains(info.name())) continue;
    inputs.push_back(read_port(info, file));
    room -= element_count(inputs.back().shape);
    if (room < 0) reject(file, "the inputs have more elements than the limit of {}", limits::kVariables);
  }
  if (inputs.empty()) reject(file, "the model has no input to search");
  return inputs;
}

}  // namespace

int Model::input_count() const {
  std::int64_t count = 0;
  for (const Port& port : inputs) count += element_count(port.shape);
  return static_cast<int>(count);
}

Model parse_model(std::string bytes, const std::filesystem::path& path) {
  if (bytes.empty()) reject(path.string(), "the model file is empty");
  onnx::ModelProto proto;
  if (!proto.ParseFromString(bytes) || proto.graph().output().empty()) {
    reject(path.string(), "{}",
           bytes.find("(assert") != std::string::npos
               ? "this is a spec, not an ONNX model; the model comes first"
               : "this is not an ONNX model, or it is cut short; export or copy it again");
  }
  Model model{.path = path, .bytes = std::move(bytes), .inputs = read_inputs(proto.graph(), path.string())};
  for (const onnx::OperatorSetIdProto& set : proto.opset_import()) {
    if (is_standard_domain(set.domain())) model.opset = set.version();
  }
  for (const onnx::NodeProto& node : proto.graph().node()) ++model.operators[node.op_type()];
  try {
    model.graph = simplify(import_graph(proto.graph(), model.inputs, model.opset));
  } catch (const Unsupported& obstacle) {
    model.obstacle = obstacle.what();
  }
  return model;
}

}  // namespace harrow
