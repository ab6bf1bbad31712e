#pragma once

#include "model/onnx_file.h"

namespace harrow {

/// Fills in the inputs, outputs, classes and strings of `file`. Throws InputError.
void read_signature(const onnx::ModelProto& model, OnnxFile& file);

}  // namespace harrow
