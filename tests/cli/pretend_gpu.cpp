// Plays both the NVIDIA driver and the LibTorch module, for one GPU that the module's kernels do not run on.
// The environment can give the module another identity.

#include <cstdlib>

#include "engine/gpu.h"
#include "harrow/error.h"
#include "module_sources.h"
#include "support/torch_module.h"

namespace harrow {
namespace {

const char* setting(const char* name, const char* usual) {
  const char* value = std::getenv(name);
  return value == nullptr ? usual : value;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the driver's.
extern "C" int cuInit(unsigned /*flags*/) {
  return 0;
}

extern "C" int cuDeviceGetCount(int* count) {
  *count = *setting("CUDA_VISIBLE_DEVICES", "0") == '\0' ? 0 : 1;
  return 0;
}
// NOLINTEND(readability-identifier-naming)

extern "C" const torch_module::Identity harrow_identity = {
    setting("PRETEND_SOURCES", HARROW_MODULE_SOURCES), [] { return "2.10"; },
    [] { return setting("PRETEND_LIBTORCH", "2.10"); }};

extern "C" const CudaEntries harrow_cuda = {
    [] { return std::vector<Gpu>{{0, "uuid", "Tesla V100", 70}}; },
    [] { return std::vector<std::string>{"sm_75", "sm_90", "compute_120"}; },
    [](int /*gpu*/) { throw MachineError("no kernel image is available"); }};

}  // namespace harrow
