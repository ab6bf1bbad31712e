#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/tensors.h"

namespace harrow {

/// A tensor that a VNN-LIB 2.0 spec names.
struct Declaration {
  std::string name;
  /// Missing for `real`, which fits any floating-point type.
  std::optional<ElementType> type;
  Shape shape;
  /// For a hidden tensor: its name in the model.
  std::string tensor;

  [[nodiscard]] const char* type_name() const { return type ? to_string(*type) : "real"; }
};

/// Inputs and outputs are matched to the model's by position.
struct NetworkDeclaration {
  std::string name;
  /// The network whose file this one runs: itself, unless it is `equal-to` another.
  std::string source;
  /// Empty unless it must have another network's graph.
  std::string isomorphic_to;
  std::vector<Declaration> inputs;
  std::vector<Declaration> hidden;
  std::vector<Declaration> outputs;
};

}  // namespace harrow
