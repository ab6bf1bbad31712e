#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/onnx/formula.h"

namespace harrow {

/// Lowers a subgraph on the given inputs, and returns its outputs.
using Body = std::function<std::vector<Value>(const std::vector<Value>&)>;
using Attribute = std::variant<Value, std::string, std::vector<std::string>, Body>;

/// One ONNX node, with its inputs resolved. Numeric attributes are constants.
struct Call {
  Builder& build;
  std::int64_t opset;
  std::vector<std::optional<Value>> inputs;
  std::map<std::string, Attribute> attributes;
  size_t output_count;
  const StringCodes* strings = nullptr;
  /// The model was exported for a batch of so many samples, and is lowered for one.
  std::int64_t batch = 1;
  /// Inputs may hold kMissing in place of NaN.
  bool has_gaps = false;

  [[nodiscard]] bool has_input(size_t position) const { return position < inputs.size() && inputs[position]; }
  [[nodiscard]] const Value& input(size_t position) const;
  [[nodiscard]] Formula operand(size_t position) const { return {build, input(position)}; }
  [[nodiscard]] std::vector<Value> all_inputs() const;
  /// The attribute `axis`, counted from the front of the first input.
  [[nodiscard]] size_t axis(std::int64_t fallback) const {
    return normalize_axis(integer("axis", fallback), input(0).rank());
  }

  /// Null if there is no such numeric attribute.
  [[nodiscard]] const Value* attribute(const std::string& name) const;
  [[nodiscard]] std::int64_t integer(const std::string& name, std::int64_t fallback) const;
  [[nodiscard]] Integers integers(const std::string& name, const Integers& fallback) const;
  [[nodiscard]] float real(const std::string& name, float fallback) const;
  [[nodiscard]] std::string text(const std::string& name, const std::string& fallback) const;
  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const;
  [[nodiscard]] const Body& body(const std::string& name) const;

  /// The first output of another operator on `operands`, with this node's attributes or with `given` ones.
  [[nodiscard]] Formula as(const std::string& type, std::vector<std::optional<Value>> operands) const;
  [[nodiscard]] Formula as(const std::string& type, std::vector<std::optional<Value>> operands,
                           std::map<std::string, Attribute> given) const;
  [[nodiscard]] std::optional<Value> optional_input(size_t position) const {
    return position < inputs.size() ? inputs[position] : std::nullopt;
  }

  /// A setting that early opsets give as attribute `name`, and later ones as input `position`. Null if
  /// absent.
  [[nodiscard]] const Value* setting(const std::string& name, size_t position) const;
  [[nodiscard]] Integers integer_setting(const std::string& name, size_t position,
                                         const Integers& fallback) const;
};

/// Lowers one operator, and returns its outputs. Throws Unsupported.
using Lowering = std::function<std::vector<Value>(const Call&)>;
using OperatorTable = std::map<std::string, Lowering>;

/// Adapts the lowering of an operator that has one output.
Lowering single(std::function<Value(const Call&)> lower);

/// All of the tables below. An operator outside ONNX's own domain goes by `DOMAIN.NAME`.
const OperatorTable& operator_table();

/// For the classifiers of ai.onnx.ml: their `post_transform`; and the label of the best score, or its number
/// if `labels` is null.
Formula post_transformed(const Formula& scores, const std::string& transform);
Value label_for(const Call& call, const Formula& scores, const Value* labels);

OperatorTable activation_operators();
OperatorTable arithmetic_operators();
OperatorTable blocked_operators();
OperatorTable constant_operators();
OperatorTable control_flow_operators();
OperatorTable fused_operators();
OperatorTable indexing_operators();
OperatorTable linear_operators();
OperatorTable movement_operators();
OperatorTable normalization_operators();
OperatorTable quantized_operators();
OperatorTable ranking_operators();
OperatorTable recurrent_operators();
OperatorTable reduction_operators();
OperatorTable resize_operators();
OperatorTable sampling_operators();
OperatorTable sequence_operators();
OperatorTable spectral_operators();
OperatorTable tabular_operators();
OperatorTable tree_operators();
OperatorTable window_operators();

}  // namespace harrow
