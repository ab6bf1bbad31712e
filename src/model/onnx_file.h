#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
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
  /// It takes strings, which a spec gives by their numbers in Model::strings. Its `type` is int64.
  bool is_text = false;
  /// The model has a value for it. Old exporters list all weights so.
  bool has_initializer = false;
};

/// An output of a model, as the file describes it. A ZipMap counts as the scores that it holds.
struct Output {
  std::string name;
  /// Missing for one that holds no numbers, such as a class's name.
  std::optional<ElementType> type;
  /// Of one sample, or of a fixed batch. Missing if the file does not say.
  std::optional<std::int64_t> size;
  /// For a ZipMap: the place of each score among the sorted keys.
  std::vector<int> places;
  /// A sigmoid makes it.
  bool is_sigmoid = false;
  bool is_random = false;
  /// Of its two scores, the lower is that of the class which the model gives.
  bool is_inverted = false;
  /// It is the model's own choice of a class, as a number or a name.
  bool is_label = false;

  [[nodiscard]] bool has_scores() const { return type && is_real(*type); }
};

/// Returns the content of a file of weights. Throws InputError.
using ReadFile = std::function<std::string(const std::filesystem::path&)>;

/// An ONNX file, parsed.
struct OnnxFile {
  /// Throws InputError if `content` is no ONNX model, or one whose inputs a spec cannot describe. External
  /// weights must lie in the model's folder or below it. A `.nnet` file is converted, with or without its
  /// `nnet_scaling`.
  OnnxFile(std::string content, std::filesystem::path file, const ReadFile& read_weights,
           bool nnet_scaling = true);

  /// Brings back `proto`, which a Model lets go of.
  void parse_again();
  /// Whether a node of the main graph makes the tensor, or it is an input or a weight.
  [[nodiscard]] bool has_tensor(const std::string& name) const;

  std::filesystem::path path;
  /// The file, unpacked, and with any external weights moved in. Findings are confirmed on this.
  std::shared_ptr<const std::string> bytes;
  /// What else it took for ONNX Runtime to run the file; empty if nothing.
  std::string conversion;
  std::shared_ptr<const onnx::ModelProto> proto;
  /// Their sizes may be symbolic. Only `listed_inputs` has those with an initializer.
  std::vector<Port> inputs;
  std::vector<Port> listed_inputs;
  std::vector<Output> outputs;
  /// The labels of the scores, if the model has them, as scikit-learn's do.
  std::vector<std::string> classes;
  /// If it takes strings: all that it names.
  std::vector<std::string> strings;
  /// If it scales its inputs as a `.nnet` file says: the least and the greatest value of each.
  std::vector<std::pair<double, double>> input_limits;
  std::int64_t opset = 0;
  /// How often each operator occurs in the main graph.
  std::map<std::string, int> operators;
};

/// What to append to a model's bytes so that `tensors` are outputs too.
std::string extra_outputs(const std::vector<std::string>& tensors);

/// `tensor` as an ONNX TensorProto.
std::string serialize_tensor(const Tensor& tensor);

}  // namespace harrow
