#include "harrow/error.h"
#include "stepper/kernel/device.h"

namespace harrow::cuda {
namespace {

template <typename Result, typename... Arguments>
Result refuse(Arguments... /*arguments*/) {
  throw MachineError("the LibTorch module was built without NVRTC, or with a CUDA before 12.8");
}

}  // namespace

extern "C" const kernel::Entries harrow_kernel = {refuse, refuse};

}  // namespace harrow::cuda
