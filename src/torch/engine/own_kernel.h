#pragma once

#include <ATen/core/ivalue.h>
#include <ATen/record_function.h>

#include <algorithm>
#include <bit>
#include <string>

#include "torch/aten.h"
#include "torch/kernels/packs.h"

// Runs the kernels of torch/kernels/ on either device.
namespace harrow {

/// That of its stand-in in torch/kernels/packs.h.
const char* element_name(at::ScalarType type);

/// A GPU's kernel, whose `body` takes one `item` of its argument `work`, which has this `type`.
struct ItemSource {
  std::string name, preamble, type, body;
};

/// Each item gets a `team` of threads.
void launch_items(const ItemSource& source, const void* work, std::int64_t items, int team);

/// How a kernel's elements divide.
struct KernelShape {
  /// A pack's elements lie within so many.
  std::int64_t row;
  /// Of all rows.
  std::int64_t elements;
  /// An item is a row that a team shares, and not a pack.
  bool by_rows = false;
  /// Statements that tell a GPU's compiler some members of `own`, the kernel's argument.
  std::string settings;
};

/// Null if it is undefined.
inline void* address_of(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr() : nullptr;
}

template <typename T, int Width, typename Kernel>
[[gnu::flatten]] void run_items(const Kernel kernel, std::int64_t first, std::int64_t end) {
  for (std::int64_t item = first; item < end; ++item) kernel.template run<T, Width, kernels::Team<1>>(item);
}

/// `tensors` are the dense ones that it reads and writes. All have the first one's type, or are undefined.
template <typename Kernel>
void run_kernel(const Kernel& kernel, const KernelShape& shape, std::initializer_list<at::Tensor> tensors) {
  constexpr int kWide = kernels::kWidestPack;
  const std::string name = std::string("harrow_") + Kernel::kName;
  RECORD_FUNCTION(name, std::vector<c10::IValue>(tensors.begin(), tensors.end()));  // for profiles
  const bool is_wide = shape.row % kWide == 0 && std::ranges::all_of(tensors, [](const at::Tensor& tensor) {
                         return reinterpret_cast<std::uintptr_t>(address_of(tensor)) %
                                    kernels::alignment_of_pack(sizeof(float) * kWide) ==
                                0;
                       });
  const int width = is_wide ? kWide : 1;
  const std::int64_t item_size = shape.by_rows ? shape.row : width;
  const at::ScalarType type = tensors.begin()->scalar_type();
  if (tensors.begin()->is_cuda()) {
    const auto team = static_cast<int>(std::bit_floor(std::min<size_t>(item_size / width, 32)));
    launch_items({.name = name,
                  .preamble = "#include \"torch/kernels/maxima.h\"\n#include \"torch/kernels/norms.h\"\n",
                  .type = Kernel::kName,
                  .body = "auto own = work; " + shape.settings + " own.run<" + element_name(type) + ", " +
                          std::to_string(width) + ", Team<" + std::to_string(team) + ">>(item);"},
                 &kernel, shape.elements / item_size, team);
    return;
  }
  using kernels::Bfloat16;
  const auto run = type == at::kFloat
                       ? (is_wide ? run_items<float, kWide, Kernel> : run_items<float, 1, Kernel>)
                       : (is_wide ? run_items<Bfloat16, kWide, Kernel> : run_items<Bfloat16, 1, Kernel>);
  constexpr std::int64_t kElementsForAThread = 1 << 14;
  at::parallel_for(0, shape.elements / item_size, kElementsForAThread / item_size,
                   [&](std::int64_t first, std::int64_t end) { run(kernel, first, end); });
}

}  // namespace harrow
