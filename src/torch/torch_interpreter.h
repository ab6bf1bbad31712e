#pragma once

#include "diff/backends/torch_backend.h"

namespace harrow::diff {

/// See BackendEntries.
std::vector<Tensor> interpret(const Net& net, const Request& request, TorchCalls calls_of, int gpu);

}  // namespace harrow::diff
