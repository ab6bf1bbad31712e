#include "torch/engine/own_kernel.h"

#include "torch/cuda/program.h"

namespace harrow {

const char* element_name(at::ScalarType type) {
  if (type == at::kFloat) return "float";
  return type == at::kBFloat16 ? "Bfloat16" : "Byte";
}

void launch_items(const ItemSource& source, const void* work, std::int64_t items, int team) {
  constexpr int kBlock = 256;
  if (items == 0) return;
  const std::string text = source.preamble + "\nusing namespace harrow::kernels;\n" +
                           "extern \"C\" __global__ void __launch_bounds__(" + std::to_string(kBlock) + ") " +
                           source.name + "(const __grid_constant__ " + source.type +
                           " work, long items) {\n" +
                           "const long item = (1UL * blockIdx.x * blockDim.x + threadIdx.x) / " +
                           std::to_string(team) + ";\nif (item >= items) return;\n" + source.body + "\n}";
  cuda::launch_kernel(cuda::kernel_for({source.name, text}),
                      {static_cast<unsigned>((items * team + kBlock - 1) / kBlock), kBlock}, {work, &items});
}

}  // namespace harrow
