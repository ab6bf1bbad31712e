#include "harrow/error.h"
#include "torch/cuda/cuda.h"
#include "torch/cuda/jiterator.h"

namespace harrow::cuda {
namespace {

[[noreturn]] void refuse() {
  throw MachineError(
      "the LibTorch module was built without CUDA; build it against a CUDA PyTorch with harrow-build-torch, "
      "or in a checkout with HARROW_PRESET=cuda");
}

}  // namespace

std::vector<Gpu> list() {
  refuse();
}

std::vector<std::string> architectures() {
  return {};
}

void use(int /*gpu*/, bool /*repeatable*/) {
  refuse();
}

void watched(const std::function<void()>& /*call*/) {
  refuse();
}

std::unique_ptr<Stream> make_stream() {
  refuse();
}

std::unique_ptr<Graph> make_graph(bool /*captures*/) {
  refuse();
}

at::Tensor run_fusion(const char* /*name*/, const char* /*text*/, std::span<const at::Tensor> /*operands*/,
                      std::span<const float> /*constants*/) {
  refuse();
}

}  // namespace harrow::cuda
