#include "torch/engine/gpu_fusion.h"

#include <numeric>

#include "torch/engine/own_kernel.h"

namespace harrow {
namespace {

std::string way_of(const at::TensorIterator& tensors, int tensor, int width) {
  if (tensor < 0) return tensor == FusionPart::kConstant ? "Constant" : "Absent";
  const std::string type = std::string("<") + element_name(tensors.dtype(tensor)) + ">";
  const at::IntArrayRef strides = tensors.strides(tensor);
  if (strides.empty()) return "Packed" + type;
  if (strides[0] == 0 && tensor >= tensors.noutputs()) return "Repeated" + type;
  const auto bytes = static_cast<int>(tensors.element_size(tensor));
  const int alignment = kernels::alignment_of_pack(bytes * width);
  const bool is_packed =
      strides[0] == bytes && reinterpret_cast<std::uintptr_t>(tensors.data_ptr(tensor)) % alignment == 0 &&
      std::ranges::all_of(strides.slice(1), [&](std::int64_t stride) { return stride % alignment == 0; });
  return (is_packed ? "Packed" : "Strided") + type;
}

}  // namespace

void plan_fusion(at::TensorIterator& tensors, std::span<const FusionPart> parts,
                 const std::function<void(const FusionLaunch&)>& take) {
  while (tensors.ndim() > kernels::Elements::kMostAxes)
    plan_fusion(*tensors.split(tensors.ndim() - 1), parts, take);
  while (!tensors.can_use_32bit_indexing())
    plan_fusion(*tensors.split(tensors.get_dim_to_split()), parts, take);
  const int widest = tensors.dtype(0) == at::kFloat ? kernels::kWidestPack / 2 : kernels::kWidestPack;
  const auto width = static_cast<int>(tensors.ndim() == 0 ? 1 : std::gcd(tensors.shape()[0], widest));
  FusionLaunch launch{.variant = std::to_string(width) + ", " + std::to_string(std::max(tensors.ndim(), 1)),
                      .packs = static_cast<unsigned>(tensors.numel() / width)};
  for (int axis = 0; axis < tensors.ndim(); ++axis)
    launch.elements.axes[axis] = kernels::Divisor(tensors.shape()[axis] / (axis == 0 ? width : 1));
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto [tensor, constant] = parts[i];
    launch.variant += ", " + way_of(tensors, tensor, width);
    kernels::Elements::Part& part = launch.elements.parts[i];
    part.constant = constant;
    if (tensor < 0) continue;
    part.first = static_cast<char*>(tensors.data_ptr(tensor));
    std::ranges::copy(tensors.strides(tensor), part.strides);
  }
  take(launch);
}

void launch_fusion(const char* name, const char* text, const FusionLaunch& launch) {
  launch_items({.name = name,
                .preamble = std::string("#include \"torch/kernels/elements.h\"\n") + text,
                .type = "Elements",
                .body = "PackRunner<harrow::fusion, " + launch.variant + ">(work, item).run();"},
               &launch.elements, launch.packs, 1);
}

}  // namespace harrow
