// Attention in LibTorch's fused kernels. Which one suits depends on the device, the type and the release, and
// only autograd knows the gradient of each.

#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/autograd.h>

#include "torch/engine/torch_operations.h"

namespace harrow {
namespace {

/// While it lives, autograd records, and works on the calling thread.
class WithAutograd {
 public:
  WithAutograd() { c10::AutogradState::get_tls_state().set_multithreading_enabled(false); }
  WithAutograd(const WithAutograd&) = delete;
  WithAutograd& operator=(const WithAutograd&) = delete;
  ~WithAutograd() { c10::AutogradState::set_tls_state(before_); }

 private:
  c10::AutogradState before_ = c10::AutogradState::get_tls_state();
  c10::impl::ForceDispatchKeyGuard keys_{c10::default_included_set, c10::default_excluded_set};
};

/// As [batch, head, row, column].
at::Tensor by_head(const at::Tensor& x) {
  return x.reshape({-1, x.dim() > 3 ? x.size(-3) : 1, x.size(-2), x.size(-1)});
}

/// It is repeated only if it differs along the batch.
std::optional<at::Tensor> bias_for(const at::Tensor& bias, const at::Tensor& queries) {
  if (!bias.defined()) return std::nullopt;
  at::Tensor alone = by_head(bias.unsqueeze(0));
  if (alone.size(0) == 1) return alone;
  Shape shape = queries.sizes().vec();
  std::copy(bias.sizes().end() - 3, bias.sizes().end(), shape.end() - 3);
  return by_head(bias.expand(shape));
}

}  // namespace

NodeResult run(const op::Attention& attention, const NodeCall& call) {
  const std::optional<at::Tensor> bias = bias_for(call.constants[0], call.operands[0]);
  Tensors leaves;
  std::vector<Shape> shapes;
  for (const at::Tensor& operand : {call.operands[0], call.operands[1].mT(), call.operands[2]}) {
    const at::Tensor heads = by_head(operand);
    leaves.push_back(heads.stride(3) == 1 ? heads : heads.contiguous());
    shapes.push_back(operand.sizes().vec());
  }
  const WithAutograd recording;
  for (at::Tensor& leaf : leaves) leaf = leaf.detach().requires_grad_();
  const at::Tensor result =
      at::scaled_dot_product_attention(leaves[0], leaves[1], leaves[2], bias, 0, false, attention.scale);
  return {result.detach().reshape(call.result_shape()), [=](const at::Tensor& gradient) {
            const at::Tensor incoming = by_head(gradient);
            const Tensors parts = [&] {
              const WithAutograd differentiating;
              return torch::autograd::grad({result}, leaves, {incoming});
            }();
            return Tensors{parts[0].reshape(shapes[0]), parts[1].reshape(shapes[1]).mT(),
                           parts[2].reshape(shapes[2])};
          }};
}

}  // namespace harrow
