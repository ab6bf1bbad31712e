#pragma once

#include <span>

#include "torch/aten.h"

namespace harrow::cuda {

/// fused() on a GPU. The first call for each type and layout compiles `text`.
at::Tensor run_fusion(const char* name, const char* text, std::span<const at::Tensor> operands,
                      std::span<const float> constants);

}  // namespace harrow::cuda
