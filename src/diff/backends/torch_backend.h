#pragma once

#include "diff/backends/backend.h"
#include "diff/backends/torch_call.h"

namespace harrow::diff {

using TorchCalls = decltype(&torch_calls);

/// See support/torch_module.h.
struct BackendEntries {
  static constexpr const char* kSymbol = "harrow_backend";

  /// Answers `request` by making the calls of each layer, on CUDA device `gpu`, or on one CPU thread if that
  /// is -1.
  std::vector<Tensor> (*interpret)(const Net& net, const Request& request, TorchCalls calls_of, int gpu);
};

}  // namespace harrow::diff
