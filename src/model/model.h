#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/graph.h"
#include "model/onnx_file.h"
#include "model/quantization.h"
#include "support/limits.h"

namespace harrow {

/// One use of an ONNX file.
struct Network {
  OnnxFile file;
  /// The file's, with every size settled.
  std::vector<Port> inputs;
  /// Inner tensors that count as outputs, ahead of the file's own.
  std::vector<std::string> hidden;
};

/// The networks that a spec speaks of, usually one, as they are and side by side in one Graph.
struct Model {
  /// Throws InputError if the inputs are past the limit.
  explicit Model(std::vector<Network> parts);

  /// Their files no longer have a `proto`.
  std::vector<Network> networks;
  /// Simplified. Missing if the model uses something that cannot be lowered; `obstacle` then says what.
  std::optional<Graph> graph;
  std::string obstacle;
  /// For each element of the inputs.
  std::vector<ElementType> input_types;
  /// The same, but empty if the model rounds no input.
  std::vector<Quantization> quantization;
  /// Lowering has seen the size of every tensor.
  bool has_known_sizes = false;
  /// See limits::kRunSeconds.
  double run_seconds = limits::kRunSeconds;

  [[nodiscard]] int input_count() const { return static_cast<int>(input_types.size()); }
  /// For messages.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] size_t file_bytes() const;
  /// Of the files' content. For one file without external weights it is what `xxh128sum` prints.
  [[nodiscard]] std::string hash() const;
};

/// `file`, with 1 for each symbolic size. But if its only input has symbolic sizes after the first, and equal
/// ones give it `inputs` elements, they are taken.
Network plain_network(OnnxFile file, std::int64_t inputs = 0);

/// The model of one plain network. Throws InputError.
Model parse_model(std::string bytes, const std::filesystem::path& path);

/// The ONNX operators that can be lowered.
std::vector<std::string> lowered_operators();

}  // namespace harrow
