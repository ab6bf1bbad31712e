#pragma once

#include <cstdint>
#include <string>

namespace onnx {
class ModelProto;
}

namespace harrow {

/// Those that ONNX Runtime runs.
constexpr std::int64_t kFirstOpset = 7;
constexpr std::int64_t kLastOpset = 25;

/// Rewrites a model of an older or a newer opset for ONNX Runtime. Says what it has done, or nothing if the
/// model is as it was.
std::string fit_opsets(onnx::ModelProto& model);

}  // namespace harrow
