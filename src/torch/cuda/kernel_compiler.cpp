#include "torch/cuda/kernel_compiler.h"

#include <nvrtc.h>

#include <memory>
#include <regex>
#include <utility>
#include <vector>

#include "harrow/error.h"
#include "kernel_sources.h"

namespace harrow::cuda {
namespace {

constexpr const char* kEntry = R"(
#include "stepper/kernel/chunk_kernel.h"

struct CudaBlock {
  int thread() const { return threadIdx.x; }
  int threads() const { return harrow::kernel::kThreads; }
  void sync() const { __syncthreads(); }
};

extern "C" __global__ void __launch_bounds__(harrow::kernel::kThreads)
    harrow_run_chunks(const __grid_constant__ harrow::kernel::Jobs jobs) {
  extern __shared__ harrow::kernel::Quad shared[];
  harrow::kernel::run_block(CudaBlock(), reinterpret_cast<float*>(shared), jobs, blockIdx.x);
}
)";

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

Compiled compile_with(int capability, std::vector<const char*> options) {
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, kEntry, "harrow_kernel.cu",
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

std::string compile_kernel(int capability) {
  return compile_with(capability, {}).cubin;
}

kernel::Footprint kernel_footprint(int capability) {
  std::vector options = {"--ptxas-options=--verbose"};
  std::pair<int, int> version;
  check_nvrtc(nvrtcVersion(&version.first, &version.second));
  // From then on it keeps its results in the driver's cache, without the report.
  if (version >= std::pair(12, 9)) options.push_back("--no-cache");
  const std::string log = compile_with(capability, std::move(options)).log;
  return {count_in(log, "registers"), count_in(log, "bytes spill stores"),
          count_in(log, "bytes stack frame")};
}

}  // namespace harrow::cuda
