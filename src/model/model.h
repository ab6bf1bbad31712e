#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/graph.h"

namespace harrow {

/// An input of a model. A symbolic dimension counts as 1.
struct Port {
  std::string name;
  ElementType type = ElementType::kFloat32;
  Shape shape;
};

/// An ONNX file, as it is and as a Graph.
struct Model {
  std::filesystem::path path;
  /// The untouched file, unpacked. Findings are confirmed on this.
  std::string bytes;
  /// Weights that are listed among the graph's inputs are not inputs.
  std::vector<Port> inputs;
  std::int64_t opset = 0;
  /// How often each ONNX operator occurs.
  std::map<std::string, int> operators;
  /// Simplified. Missing if the model uses something that cannot be lowered; `obstacle` then says what.
  std::optional<Graph> graph;
  std::string obstacle;

  /// The elements of all inputs together.
  [[nodiscard]] int input_count() const;
};

/// Throws InputError if `bytes` are no ONNX model, or one whose inputs a spec cannot describe.
Model parse_model(std::string bytes, const std::filesystem::path& path);

}  // namespace harrow
