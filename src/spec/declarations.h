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
  /// Its name in the model. A hidden tensor has one, and an output may.
  std::string tensor;
  /// Among its network's inputs as they are written, or among its outputs.
  size_t position = 0;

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
  /// Inputs that are no variables, and keep the values that the model has for them.
  std::vector<Declaration> initialized;
  /// Its inputs are no variables either, but those of the first network.
  bool shares_inputs = false;
};

}  // namespace harrow
