#pragma once

#include <string>

#include "stepper/kernel/device.h"

namespace harrow::cuda {

constexpr const char* kKernelName = "harrow_run_chunks";

/// The chunk kernel's machine code for one kind of GPU. NVRTC comes with every CUDA build of LibTorch, so no
/// build needs nvcc. This and the next throw MachineError.
std::string compile_kernel(int capability);

kernel::Footprint kernel_footprint(int capability);

}  // namespace harrow::cuda
