#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/onnx/formula.h"

namespace harrow {

/// One ONNX node, with its inputs resolved. Numeric attributes are constants.
struct Call {
  Builder& build;
  std::int64_t opset;
  std::vector<std::optional<Value>> inputs;
  std::map<std::string, std::variant<Value, std::string>> attributes;
  size_t output_count;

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

/// All of the tables below.
const OperatorTable& operator_table();

OperatorTable activation_operators();
OperatorTable arithmetic_operators();
OperatorTable constant_operators();
OperatorTable indexing_operators();
OperatorTable linear_operators();
OperatorTable movement_operators();
OperatorTable normalization_operators();
OperatorTable reduction_operators();
OperatorTable resize_operators();
OperatorTable sequence_operators();
OperatorTable window_operators();

}  // namespace harrow
