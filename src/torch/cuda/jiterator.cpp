#include "torch/cuda/jiterator.h"

#include <ATen/cuda/jiterator.h>

#include <mutex>

namespace harrow::cuda {

at::Tensor run_fusion(const char* name, const char* text, std::span<const at::Tensor> operands,
                      std::span<const float> constants) {
  static std::mutex mutex;  // LibTorch adds to its table of kernels without one
  const std::scoped_lock lock(mutex);
  return at::cuda::CompileAndLaunchKernel(
      text, name, /*num_outputs=*/1, c10::SmallVector<at::Tensor>(operands.begin(), operands.end()),
      c10::SmallVector<at::Scalar>(constants.begin(), constants.end()), /*return_by_ref=*/false)[0];
}

}  // namespace harrow::cuda
