#pragma once

#include <cstddef>
#include <string>

#include "stepper/kernel/device.h"

// Kernels that are compiled for the GPU at hand. NVRTC comes with every CUDA build of LibTorch, so no build
// needs nvcc. All of this throws MachineError.
namespace harrow::cuda {

/// It may include the headers that src/torch/CMakeLists.txt has the module carry.
struct Source {
  /// Of its `extern "C"` kernel.
  std::string name;
  std::string text;
};

struct Grid {
  unsigned blocks;
  unsigned threads;
  size_t shared_bytes = 0;
};

/// Compiles `source` and loads it on the calling thread's GPU, unless that has been done. Returns its kernel.
void* kernel_for(const Source& source);

/// Lets a kernel's blocks have more shared memory than the usual 48 KiB.
void allow_shared_bytes(void* kernel, int bytes);

/// `arguments` has the address of each. `stream` is a cudaStream_t, or null for LibTorch's current one.
void launch_kernel(void* kernel, const Grid& grid, std::initializer_list<const void*> arguments,
                   void* stream = nullptr);

/// A cudaDeviceAttr of the calling thread's GPU.
int attribute(int which);

/// Compiles `source` for a compute capability, such as 90. That needs no GPU.
kernel::Footprint footprint_of(const Source& source, int capability);

}  // namespace harrow::cuda
