// Plays both the NVIDIA driver and the LibTorch module, for one GPU that the module's kernels do not run on.
// The environment can give the module another identity. With PRETEND_USABLE_GPUS set, there is instead a GPU
// for each entry of CUDA_VISIBLE_DEVICES, named after that entry, which a rank can take but not compute on.

#include <cstdlib>
#include <sstream>

#include "cluster/gpu_collectives.h"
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

bool usable() {
  return std::getenv("PRETEND_USABLE_GPUS") != nullptr;
}

std::vector<Gpu> visible_gpus() {
  if (!usable()) return {{0, "uuid", "Tesla V100", 70}};
  std::vector<Gpu> gpus;
  std::istringstream entries(setting("CUDA_VISIBLE_DEVICES", "0"));
  for (std::string entry; std::getline(entries, entry, ',');)
    gpus.push_back({static_cast<int>(gpus.size()), "uuid-" + entry, "GPU " + entry, 90});
  return gpus;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the driver's.
extern "C" int cuInit(unsigned /*flags*/) {
  return 0;
}

extern "C" int cuDeviceGetCount(int* count) {
  *count = *setting("CUDA_VISIBLE_DEVICES", "0") == '\0' ? 0 : static_cast<int>(visible_gpus().size());
  return 0;
}
// NOLINTEND(readability-identifier-naming)

extern "C" const torch_module::Identity harrow_identity = {
    setting("PRETEND_SOURCES", HARROW_MODULE_SOURCES), [] { return "2.10"; },
    [] { return setting("PRETEND_LIBTORCH", "2.10"); }};

extern "C" const CudaEntries harrow_cuda = {
    visible_gpus, [] { return std::vector<std::string>{"sm_75", "sm_90", "compute_120"}; },
    [](int /*gpu*/) {
      if (!usable()) throw MachineError("no kernel image is available");
    }};

extern "C" const NcclEntries harrow_nccl = {nullptr, nullptr};

}  // namespace harrow
