#include "harrow/error.h"
#include "torch/cuda/cuda.h"
#include "torch/cuda/program.h"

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

void* kernel_for(const Source& /*source*/) {
  refuse();
}

void launch_kernel(void* /*kernel*/, const Grid& /*grid*/, std::initializer_list<const void*> /*arguments*/,
                   void* /*stream*/) {
  refuse();
}

extern "C" const kernel::Entries harrow_kernel = {[]() -> std::unique_ptr<kernel::Device> { refuse(); },
                                                  [](int /*capability*/) -> kernel::Footprint { refuse(); }};

}  // namespace harrow::cuda
