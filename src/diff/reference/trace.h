#pragma once

#include <functional>
#include <map>
#include <optional>

#include "diff/reference/step.h"

namespace harrow::diff {

/// Runs a net of one layer that the reference has no rule for; gives nothing if it cannot.
using Fallback = std::function<std::optional<std::vector<Tensor>>(const Net&)>;

/// A net's values in float64, by name, as the reference computes them from ONNX's definitions.
class Trace {
 public:
  /// Both throw Invalid and Unknown. With `tangents`, one for each input, they are carried forward too.
  explicit Trace(const Net& net, const Fallback& fallback = {}, std::span<const Tensor> tangents = {});
  /// Takes one more tensor, or one more layer.
  void add(const Tensor& tensor);
  void add(const Layer& layer, const Fallback& fallback = {});

  [[nodiscard]] const Value& operator[](const std::string& name) const;

  /// Passes adjoints back from these `seeds` through `layers`, which must be the first of those that it has
  /// run.
  void backward(std::span<const Layer> layers, const std::map<std::string, std::vector<double>>& seeds,
                bool leaky = false);
  /// The largest adjoint or tangent of any value.
  [[nodiscard]] double largest_derivative() const;

  /// Whether each element of `name` is finite in its type.
  [[nodiscard]] bool is_finite(const std::string& name) const;

  /// The layers of `net` at `places`, with the values that they read from the others as inputs.
  [[nodiscard]] Net slice(const Net& net, std::span<const size_t> places) const;

 private:
  void apply(const Layer& layer, Step::Pass pass);
  void ask(const Layer& layer, const Fallback& fallback);

  std::int64_t opset_;
  bool deep_;
  bool has_tangents_;
  std::map<std::string, Value> values_;
};

}  // namespace harrow::diff
