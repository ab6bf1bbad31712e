#pragma once

#include <string>

#include "stepper/kernel/device.h"

namespace harrow::cuda {

/// The chunk kernel, for one kind of GPU.
struct CompiledKernel {
  static constexpr const char* kName = "harrow_run_chunks";

  std::string cubin;
  kernel::Footprint footprint;
};

/// By NVRTC, which comes with every CUDA build of LibTorch, so no build needs nvcc. Throws MachineError.
CompiledKernel compile_kernel(int capability);

}  // namespace harrow::cuda
