#pragma once

#include <string>

namespace onnx {
class ModelProto;
}

namespace harrow {

/// Throws InputError if a function of the model calls itself, or if writing out all calls, as ONNX Runtime
/// does, would pass a limit.
void check_functions(const onnx::ModelProto& model, const std::string& file);

}  // namespace harrow
