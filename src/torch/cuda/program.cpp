#include "torch/cuda/program.h"

#include <c10/cuda/CUDAStream.h>
#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <map>
#include <memory>
#include <mutex>
#include <regex>
#include <utility>
#include <vector>

#include "engine/engine.h"
#include "harrow/error.h"
#include "kernel_sources.h"
#include "torch/cuda/cuda.h"

namespace harrow::cuda {
namespace {

/// The module does not link the driver, as it must load on a machine that has none.
template <typename Function>
Function* from_driver(const char* name) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  void* function = driver != nullptr ? ::dlsym(driver, name) : nullptr;
  if (function == nullptr) throw MachineError(std::string("the NVIDIA driver has no ") + name);
  return reinterpret_cast<Function*>(function);
}

/// The runtime numbers its errors as the driver does.
#define HARROW_CALL_DRIVER(function, ...)                                 \
  {                                                                       \
    static auto* const call = from_driver<decltype(function)>(#function); \
    check_cuda(call(__VA_ARGS__), #function);                             \
  }

void check_nvrtc(nvrtcResult status, const std::string& log = "") {
  if (status != NVRTC_SUCCESS)
    throw MachineError(std::string("NVRTC says ") + nvrtcGetErrorString(status) + "\n" + log);
}

std::string text_of(nvrtcProgram program, nvrtcResult (*size_of)(nvrtcProgram, size_t*),
                    nvrtcResult (*get)(nvrtcProgram, char*)) {
  size_t size = 0;
  check_nvrtc(size_of(program, &size));
  std::string text(size, '\0');
  check_nvrtc(get(program, text.data()));
  return text;
}

/// The sum of the numbers that the assembler's report has before `unit`.
int count_in(const std::string& log, const std::string& unit) {
  const std::regex pattern("([0-9]+) " + unit);
  auto match = std::sregex_iterator(log.begin(), log.end(), pattern);
  if (match == std::sregex_iterator()) throw MachineError("NVRTC's report does not give the " + unit);
  int sum = 0;
  for (; match != std::sregex_iterator(); ++match) sum += std::stoi((*match)[1]);
  return sum;
}

struct Compiled {
  std::string cubin, log;
};

Compiled compile_with(const Source& source, int capability, std::vector<const char*> options) {
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.text.c_str(), source.name.c_str(),
                                 static_cast<int>(kKernelSources.size()), kKernelSources.data(),
                                 kKernelSourceNames.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);
  const std::string architecture = "--gpu-architecture=sm_" + std::to_string(capability);
  options.insert(options.end(), {architecture.c_str(), "--std=c++20", "--device-as-default-execution-space"});
  const nvrtcResult status = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  const std::string log = text_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  check_nvrtc(status, log);
  return {text_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN), log};
}

}  // namespace

void* kernel_for(const Source& source) {
  static std::mutex mutex;
  static std::map<std::pair<c10::DeviceIndex, std::string>, CUfunction> kernels;
  const c10::DeviceIndex gpu = c10::cuda::current_device();
  check_cuda(cudaSetDevice(gpu), "cudaSetDevice");  // the driver needs the thread to have a context
  const std::scoped_lock lock(mutex);
  CUfunction& kernel = kernels[{gpu, source.text}];
  if (kernel != nullptr) return kernel;
  const int capability =
      10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor);
  CUmodule module = nullptr;
  HARROW_CALL_DRIVER(cuModuleLoadData, &module, compile_with(source, capability, {}).cubin.data())
  HARROW_CALL_DRIVER(cuModuleGetFunction, &kernel, module, source.name.c_str())
  return kernel;
}

void allow_shared_bytes(void* kernel, int bytes) {
  HARROW_CALL_DRIVER(cuFuncSetAttribute, static_cast<CUfunction>(kernel),
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes)
}

void launch_kernel(void* kernel, const Grid& grid, std::initializer_list<const void*> arguments,
                   void* stream) {
  CUstream queue =
      stream != nullptr ? static_cast<CUstream>(stream) : c10::cuda::getCurrentCUDAStream().stream();
  HARROW_CALL_DRIVER(cuLaunchKernel, static_cast<CUfunction>(kernel), grid.blocks, 1, 1, grid.threads, 1, 1,
                     grid.shared_bytes, queue, const_cast<void**>(arguments.begin()), nullptr)
}

int attribute(int which) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, static_cast<cudaDeviceAttr>(which), c10::cuda::current_device()),
             "cudaDeviceGetAttribute");
  return value;
}

kernel::Footprint footprint_of(const Source& source, int capability) {
  std::vector options = {"--ptxas-options=--verbose"};
  std::pair<int, int> version;
  check_nvrtc(nvrtcVersion(&version.first, &version.second));
  // From then on it keeps its results in the driver's cache, without the report.
  if (version >= std::pair(12, 9)) options.push_back("--no-cache");
  const std::string log = compile_with(source, capability, std::move(options)).log;
  return {count_in(log, "registers"), count_in(log, "bytes spill stores"),
          count_in(log, "bytes stack frame")};
}

}  // namespace harrow::cuda
