#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "engine/engine.h"

namespace harrow::cuda {

/// Throws OutOfDeviceMemory, or another MachineError.
inline void check_cuda(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or LibTorch would report it as its own
  const std::string message = std::string(call) + " failed: " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfDeviceMemory(message);
  throw MachineError(message);
}

}  // namespace harrow::cuda
