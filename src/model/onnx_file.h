#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "support/tensors.h"

namespace onnx {
class ModelProto;
}

namespace harrow {

/// An input of a model.
struct Port {
  static constexpr std::int64_t kSymbolic = -1;

  std::string name;
  ElementType type = ElementType::kFloat32;
  Shape shape;
  /// False for an input whose number of axes the model leaves open.
  bool ranked = true;
};

/// Returns the content of a file of weights. Throws InputError.
using ReadFile = std::function<std::string(const std::filesystem::path&)>;

/// An ONNX file, parsed.
struct OnnxFile {
  /// Throws InputError if `content` is no ONNX model, or one whose inputs a spec cannot describe. External
  /// weights must lie in the model's folder or below it.
  OnnxFile(std::string content, std::filesystem::path file, const ReadFile& read_weights);

  /// Whether a node of the main graph makes the tensor, or it is an input or a weight.
  [[nodiscard]] bool has_tensor(const std::string& name) const;

  std::filesystem::path path;
  /// The untouched file, unpacked, and with any external weights moved in. Findings are confirmed on this.
  std::shared_ptr<const std::string> bytes;
  std::shared_ptr<const onnx::ModelProto> proto;
  /// Their sizes may be symbolic. Weights that are listed among the graph's inputs are not among them.
  std::vector<Port> inputs;
  size_t outputs = 0;
  std::int64_t opset = 0;
  /// How often each operator occurs in the main graph.
  std::map<std::string, int> operators;
};

/// What to append to a model's bytes so that `tensors` are outputs too.
std::string extra_outputs(const std::vector<std::string>& tensors);

/// `tensor` as an ONNX TensorProto.
std::string serialize_tensor(const Tensor& tensor);

}  // namespace harrow
