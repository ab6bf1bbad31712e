#include "torch/engine/fusion.h"

#include <ATen/TensorIterator.h>
#include <ATen/core/ivalue.h>
#include <ATen/record_function.h>

#include <algorithm>
#include <array>

#include "torch/cuda/jiterator.h"

namespace harrow {
namespace {

/// Hands a fusion its arguments in dense blocks, so that its loop is the same for all strides.
class Blocks {
 public:
  Blocks(const Fusion& fusion, std::span<const float> constants)
      : fusion_(fusion), operands_(fusion.arity - constants.size()) {
    for (size_t i = 0; i < constants.size(); ++i) {
      copies_.at(operands_ + i).fill(constants[i]);
      arguments_[operands_ + i] = copies_[operands_ + i].data();
    }
  }

  /// One of a TensorIterator's runs. The result comes first, and is dense.
  void run(char* const* starts, const std::int64_t* strides, std::int64_t count) {
    for (std::int64_t done = 0; done < count; done += kBlock) {
      const int size = static_cast<int>(std::min(kBlock, count - done));
      for (size_t i = 0; i < operands_; ++i) {
        const std::int64_t stride = strides[i + 1] / std::int64_t{sizeof(float)};
        const float* first = reinterpret_cast<const float*>(starts[i + 1]) + done * stride;
        arguments_[i] = stride == 1 ? first : copies_[i].data();
        if (stride == 1 || (stride == 0 && done > 0)) continue;
        float* copy = copies_[i].data();
#pragma omp simd
        for (int k = 0; k < size; ++k) copy[k] = first[k * stride];
      }
      fusion_.apply(arguments_.data(), reinterpret_cast<float*>(starts[0]) + done, size);
    }
  }

 private:
  static constexpr std::int64_t kBlock = 256;
  static constexpr size_t kMostArguments = 8;  // as on a GPU

  const Fusion& fusion_;
  size_t operands_;
  std::array<std::array<float, kBlock>, kMostArguments> copies_;
  std::array<const float*, kMostArguments> arguments_{};
};

at::Tensor fused_on_cpu(const Fusion& fusion, std::span<const at::Tensor> operands,
                        std::span<const float> constants) {
  at::ScalarType type = operands[0].scalar_type();
  at::TensorIteratorConfig config;
  config.add_owned_output(at::Tensor());
  for (const at::Tensor& operand : operands) {
    type = c10::promoteTypes(type, operand.scalar_type());
    config.add_owned_const_input(operand.scalar_type() == at::kFloat ? operand : operand.to(at::kFloat));
  }
  at::TensorIterator elements = config.build();
  const int tensors = elements.ntensors();
  elements.for_each([&](char** firsts, const std::int64_t* strides, std::int64_t count, std::int64_t runs) {
    Blocks blocks(fusion, constants);
    std::vector<char*> starts(firsts, firsts + tensors);
    for (std::int64_t run = 0; run < runs; ++run) {
      blocks.run(starts.data(), strides, count);
      for (int i = 0; i < tensors; ++i) starts[i] += strides[tensors + i];
    }
  });
  return type == at::kFloat ? elements.output() : elements.output().to(type);
}

}  // namespace

at::Tensor fused(const Fusion& fusion, std::initializer_list<at::Tensor> operands,
                 std::initializer_list<float> constants) {
  TORCH_INTERNAL_ASSERT(operands.size() + constants.size() == fusion.arity, fusion.name);
  RECORD_FUNCTION(fusion.name, std::vector<c10::IValue>(operands.begin(), operands.end()));  // for profiles
  const std::array result = {operands.begin()->is_cpu()
                                 ? fused_on_cpu(fusion, operands, constants)
                                 : cuda::run_fusion(fusion.name, fusion.text, operands, constants)};
  RECORD_OUTPUTS(result);
  return result[0];
}

}  // namespace harrow
