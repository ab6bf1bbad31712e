#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "support/random.h"
#include "support/tensors.h"

namespace onnx {
class ModelProto;
}

namespace harrow::testing {

using Attributes = std::map<std::string, std::variant<int, float, std::string, Shape, std::vector<float>>>;

/// Writes small ONNX models. Each method returns the name of the tensor that it adds.
class ModelMaker {
 public:
  explicit ModelMaker(int opset = 17, std::uint64_t seed = 1);
  ModelMaker(const ModelMaker&) = delete;
  ModelMaker& operator=(const ModelMaker&) = delete;
  ~ModelMaker();

  /// A size of -1 is symbolic.
  std::string input(const Shape& shape);
  std::string constant(const Shape& shape, const std::vector<float>& values);
  std::string integers(const Shape& values);
  /// Uniform from `low` to `high`.
  std::string weights(const Shape& shape, float low = -1, float high = 1);
  std::string node(const std::string& type, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {});
  std::vector<std::string> nodes(const std::string& type, const std::vector<std::string>& inputs,
                                 const Attributes& attributes, int outputs);

  /// Dense layers with ReLU between them, on a new input of shape [1, widths[0]].
  std::string perceptron(const Shape& widths);

  /// The file's bytes.
  std::string finish(const std::vector<std::string>& outputs);

 private:
  std::string new_name() { return "t" + std::to_string(names_++); }

  std::unique_ptr<onnx::ModelProto> model_;
  Random random_;
  int names_ = 0;
};

/// A spec in which every input lies from `low` to `high`, and `unsafe` holds.
std::string box_spec(int inputs, int outputs, double low, double high, const std::string& unsafe);

}  // namespace harrow::testing
