#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/graph.h"
#include "model/network.h"
#include "model/quantization.h"
#include "support/limits.h"

namespace harrow {

struct Forest;

/// The networks that a spec speaks of, usually one, as they are and side by side in one Graph.
struct Model {
  /// Keeps the place after one model's strings, where those of another follow.
  static constexpr const char* kOtherString = "(another)";

  /// The inputs in `whole` take only whole numbers, whatever their type in the files. With `gaps`, the graph
  /// takes kMissing as the files take NaN. Throws InputError if the inputs are past the limit.
  explicit Model(std::vector<Network> parts, std::span<const std::uint32_t> whole = {}, bool gaps = false);

  /// Their files no longer have a `proto`.
  std::vector<Network> networks;
  /// Simplified. Missing if the model uses something that cannot be lowered; `obstacle` then says what.
  std::optional<Graph> graph;
  std::string obstacle;
  /// A model of trees has no graph. It has this, unless `obstacle` says why not.
  std::shared_ptr<const Forest> forest;
  /// For each element of the inputs; int64 for one of `whole`.
  std::vector<ElementType> input_types;
  /// See InputUses.
  std::vector<Quantization> quantization;
  std::map<std::uint32_t, std::vector<double>> categories;
  /// If an input takes strings: those that the networks name, each once. The number after the last stands for
  /// any other.
  std::vector<std::string> strings;
  /// It rounds values between its layers, so that a last digit can move an output by a whole level.
  bool is_quantized = false;
  /// Lowering has seen the size of every tensor.
  bool has_known_sizes = false;
  /// Its output may be shorter than the graph's.
  bool has_open_sizes = false;
  /// See limits::kRunSeconds.
  double run_seconds = limits::kRunSeconds;

  [[nodiscard]] int input_count() const { return static_cast<int>(input_types.size()); }
  /// Whether it has a way to deal with a missing number, as an imputer or a tree has.
  [[nodiscard]] bool takes_gaps() const;
  /// For messages.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] size_t file_bytes() const;
  /// Of the files' content. For one file without external weights it is what `xxh128sum` prints.
  [[nodiscard]] std::string hash() const;
};

/// The model of one plain network. Throws InputError.
Model parse_model(std::string bytes, const std::filesystem::path& path);

/// The ONNX operators that can be lowered.
std::vector<std::string> lowered_operators();

}  // namespace harrow
