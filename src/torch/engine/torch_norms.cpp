// LayerNorm.

#include "torch/engine/own_kernel.h"
#include "torch/engine/torch_operations.h"
#include "torch/kernels/norms.h"

namespace harrow {
namespace {

at::Tensor row_major(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.contiguous() : tensor;
}

kernels::NormRows rows_of(const at::Tensor& x, const at::Tensor& scale, const at::Tensor& moments,
                          const at::Tensor& addend, const at::Tensor& result) {
  return {static_cast<int>(x.size(-1)),           x.data_ptr(),       scale.data_ptr(),
          static_cast<Both*>(moments.data_ptr()), address_of(addend), result.data_ptr()};
}

}  // namespace

NodeResult run(const op::Normalize& norm, const NodeCall& call) {
  const at::Tensor x = call.operands[0].contiguous();
  const at::Tensor addend = row_major(call.addend);
  const at::Tensor& scale = call.constants[0];
  const at::Tensor& bias = call.constants[1];
  const at::Tensor sum = addend.defined() ? x.new_empty(x.sizes()) : x;
  const at::Tensor y = x.new_empty(x.sizes());
  const at::Tensor moments = x.new_empty({x.numel() / x.size(-1), 2}, x.options().dtype(at::kFloat));
  const KernelShape shape{.row = x.size(-1), .elements = x.numel(), .by_rows = true};
  run_kernel(kernels::NormalizeRows{rows_of(x, scale, moments, addend, y), bias.data_ptr(), norm.epsilon,
                                    sum.data_ptr()},
             shape, {x, addend, scale, bias, y, addend.defined() ? sum : addend});
  return {.value = y,
          .pass_back_adding =
              [sum, scale, moments, shape](const at::Tensor& gradient, const at::Tensor& so_far) {
                const at::Tensor slopes = gradient.contiguous();
                const at::Tensor earlier = row_major(so_far);
                const at::Tensor result = sum.new_empty(sum.sizes());
                run_kernel(
                    kernels::PassBackRows{rows_of(sum, scale, moments, earlier, result), slopes.data_ptr()},
                    shape, {sum, slopes, scale, earlier, result});
                return result;
              },
          .operand = sum};
}

}  // namespace harrow
