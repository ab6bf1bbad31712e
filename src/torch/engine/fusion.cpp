#include "torch/engine/fusion.h"

#include <ATen/core/ivalue.h>
#include <ATen/record_function.h>

#include <algorithm>
#include <array>

#include "torch/engine/gpu_fusion.h"

namespace harrow {
namespace {

/// Hands a fusion its arguments in dense blocks of floats, so that its loop is the same for all strides and
/// types.
class Blocks {
 public:
  Blocks(const Fusion& fusion, const at::TensorIterator& tensors, std::span<const FusionPart> parts)
      : fusion_(fusion), tensors_(tensors), parts_(parts) {
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].tensor < 0) copies_[i].fill(parts[i].constant);
      places_[i] = copies_[i].data();
    }
  }

  /// One of a TensorIterator's runs.
  void run(char* const* starts, const std::int64_t* strides, std::int64_t count) {
    for (std::int64_t done = 0; done < count; done += kBlock) {
      const int size = static_cast<int>(std::min(kBlock, count - done));
      for (size_t i = 0; i < parts_.size(); ++i) {
        if (const int tensor = parts_[i].tensor; tensor >= 0)
          prepare(i, starts[tensor] + done * strides[tensor], strides[tensor], size);
      }
      fusion_.apply(&places_[2], places_[0], places_[1], size);
      for (const int i : {0, 1}) {
        if (const int tensor = parts_[i].tensor; tensor >= 0 && places_[i] == copies_[i].data())
          convert(i, starts[tensor] + done * strides[tensor], strides[tensor], size);
      }
    }
  }

 private:
  static constexpr std::int64_t kBlock = 256;
  static constexpr size_t kParts = kernels::Elements::kMostParts;

  void prepare(size_t part, char* first, std::int64_t stride, int size) {
    const bool serves = stride == sizeof(float) && tensors_.dtype(parts_[part].tensor) == at::kFloat;
    places_[part] = serves ? reinterpret_cast<float*>(first) : copies_[part].data();
    if (serves || part < 2) return;
    if (std::exchange(copied_[part], {first, size}) != std::pair(first, size))
      convert(part, first, stride, size);
  }

  /// Between a tensor and its copy: a result goes out, and an argument comes in.
  void convert(size_t part, char* first, std::int64_t stride, int size) {
    const at::ScalarType type = tensors_.dtype(parts_[part].tensor);
    (type == at::kFloat ? convert_as<float>
     : type == at::kBFloat16
         ? convert_as<kernels::Bfloat16>
         : convert_as<kernels::Byte>)(first, stride, copies_[part].data(), size, part < 2);
  }

  template <typename T>
  [[gnu::flatten]] static void convert_as(char* first, std::int64_t stride, float* copy, int size,
                                          bool goes_out) {
    T* elements = reinterpret_cast<T*>(first);
    const auto each = [&](std::int64_t step) {
      if (goes_out) {  // NOLINT(bugprone-branch-clone): it does not look into the loops
#pragma omp simd
        for (int i = 0; i < size; ++i) elements[i * step] = T(copy[i]);
      } else {
#pragma omp simd
        for (int i = 0; i < size; ++i) copy[i] = static_cast<float>(elements[i * step]);
      }
    };
    stride == sizeof(T) ? each(1) : each(stride / std::int64_t{sizeof(T)});
  }

  const Fusion& fusion_;
  const at::TensorIterator& tensors_;
  std::span<const FusionPart> parts_;
  std::array<std::array<float, kBlock>, kParts> copies_;
  /// What each copy was last made of. A broadcast argument needs no new one.
  std::array<std::pair<char*, int>, kParts> copied_{};
  std::array<float*, kParts> places_{};
};

void run_on_cpu(const Fusion& fusion, at::TensorIterator& tensors, std::span<const FusionPart> parts) {
  const int count = tensors.ntensors();
  tensors.for_each([&](char** firsts, const std::int64_t* strides, std::int64_t length, std::int64_t runs) {
    Blocks blocks(fusion, tensors, parts);
    std::vector<char*> starts(firsts, firsts + count);
    for (std::int64_t run = 0; run < runs; ++run) {
      blocks.run(starts.data(), strides, length);
      for (int i = 0; i < count; ++i) starts[i] += strides[count + i];
    }
  });
}

/// Makes the `first` result if that is undefined, and returns it.
at::Tensor run_fusion(const at::Tensor& first, const at::Tensor& second, const Fusion& fusion,
                      std::span<const at::Tensor> operands, std::span<const float> constants) {
  TORCH_INTERNAL_ASSERT(operands.size() + constants.size() == fusion.arity, fusion.name);
  RECORD_FUNCTION(fusion.name, std::vector<c10::IValue>(operands.begin(), operands.end()));  // for profiles
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false).resize_outputs(!first.defined()).add_output(first);
  int count = 1;
  std::vector<FusionPart> parts = {{0}, {second.defined() ? count++ : FusionPart::kAbsent}};
  if (second.defined()) config.add_output(second);
  at::ScalarType widest = at::kBool;
  for (const at::Tensor& operand : operands) {
    parts.push_back({operand.defined() ? count++ : FusionPart::kAbsent});
    if (!operand.defined()) continue;
    const at::ScalarType type = operand.scalar_type();
    TORCH_INTERNAL_ASSERT(type == at::kFloat || type == at::kBFloat16 || operand.element_size() == 1);
    widest = c10::promoteTypes(widest, type);
    config.add_const_input(operand);
  }
  for (const float constant : constants) parts.push_back({FusionPart::kConstant, constant});
  if (!first.defined()) config.declare_static_dtype_and_device(widest, operands[0].device());
  at::TensorIterator tensors = config.build();
  const std::array results = {tensors.output(), second};
  if (results[0].is_cpu()) {
    run_on_cpu(fusion, tensors, parts);
  } else if (tensors.numel() > 0) {
    plan_fusion(tensors, parts,
                [&](const FusionLaunch& launch) { launch_fusion(fusion.name, fusion.text, launch); });
  }
  RECORD_OUTPUTS(results);
  return results[0];
}

}  // namespace

at::Tensor fused(const Fusion& fusion, std::initializer_list<at::Tensor> operands,
                 std::initializer_list<float> constants) {
  return run_fusion({}, {}, fusion, operands, constants);
}

void fused_into(const at::Tensor& first, const at::Tensor& second, const Fusion& fusion,
                std::initializer_list<at::Tensor> operands, std::initializer_list<float> constants) {
  run_fusion(first, second, fusion, operands, constants);
}

}  // namespace harrow
