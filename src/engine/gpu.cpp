#include "engine/gpu.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "harrow/error.h"
#include "support/torch_module.h"

namespace harrow {
namespace {

const CudaEntries& cuda() {
  return torch_module::entries<CudaEntries>("a GPU needs LibTorch");
}

}  // namespace

bool driver_shows_a_gpu() {
  void* driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) return false;
  const auto start = reinterpret_cast<int (*)(unsigned)>(::dlsym(driver, "cuInit"));
  const auto count_devices = reinterpret_cast<int (*)(int*)>(::dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  return start != nullptr && count_devices != nullptr && start(0) == 0 && count_devices(&count) == 0 &&
         count > 0;
}

std::string GpuList::why_none() const {
  if (!obstacles.empty()) return fmt::to_string(fmt::join(obstacles, "; "));
  return "no NVIDIA driver shows one; check nvidia-smi, CUDA_VISIBLE_DEVICES and the job's GPU request, or "
         "use --device cpu";
}

GpuList find_gpus() {
  GpuList list;
  if (!driver_shows_a_gpu()) return list;
  try {
    const std::vector<std::string> architectures = gpu_architectures();
    for (Gpu& gpu : cuda().list()) {
      if (architectures.empty() || runs_on(architectures, gpu.capability)) {
        list.usable.push_back(std::move(gpu));
        continue;
      }
      list.obstacles.push_back(fmt::format(
          "cuda:{} ({}) has compute capability {}.{}, and this LibTorch has kernels only for {}; build the "
          "module against a PyTorch that supports it",
          gpu.number, gpu.name, gpu.capability / 10, gpu.capability % 10, fmt::join(architectures, ", ")));
    }
  } catch (const MachineError& fault) {
    list.obstacles.emplace_back(fault.what());
  }
  return list;
}

std::vector<std::string> gpu_architectures() {
  return cuda().architectures();
}

bool runs_on(std::span<const std::string> architectures, int capability) {
  return std::ranges::any_of(architectures, [&](const std::string& name) {
    char* suffix = nullptr;
    const auto built = std::strtol(name.c_str() + name.find('_') + 1, &suffix, 10);
    if (*suffix == 'a') return built == capability;  // for that very chip
    // The driver compiles PTX for any later GPU. Machine code, and PTX for a family, stay in their major
    // version.
    const bool portable = name.starts_with("compute_") && *suffix != 'f';
    return built <= capability && (portable || built / 10 == capability / 10);
  });
}

void use_gpu(const Gpu& gpu, bool repeatable) {
  cuda().use(gpu.number, repeatable);
}

}  // namespace harrow
