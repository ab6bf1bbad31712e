#pragma once

#include <string>
#include <vector>

#include "model/onnx/builder.h"

namespace harrow {

/// Lowers an Einstein sum to transposes, sums and matrix products, taking the operands from the left.
Value einsum(Builder& build, std::string equation, const std::vector<Value>& operands);

}  // namespace harrow
