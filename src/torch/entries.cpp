// What the module exports, but for the entries of NCCL and of the chunk kernel. Each layer above declares the
// struct that it uses.

#include <dlfcn.h>
#include <torch/version.h>

#include "diff/backends/torch_backend.h"
#include "module_sources.h"
#include "support/torch_module.h"
#include "torch/cuda/cuda.h"
#include "torch/engine/torch_engine.h"
#include "torch/stepper/tensor_stepper.h"
#include "torch/torch_interpreter.h"

namespace harrow {
namespace {

std::string version_of(std::uint64_t major, std::uint64_t minor) {
  return std::to_string(major) + "." + std::to_string(minor);
}

const char* built_with() {
  static const std::string version = version_of(TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR);
  return version.c_str();
}

const char* runs_with() {
  // Older releases do not tell.
  const auto packed = reinterpret_cast<std::uint64_t (*)()>(::dlsym(RTLD_DEFAULT, "aoti_torch_abi_version"));
  static const std::string version =
      packed == nullptr ? built_with() : version_of(packed() >> 56, (packed() >> 48) & 0xFF);
  return version.c_str();
}

std::unique_ptr<Stepper> make_own_stepper(Engine& engine, const Pace& pace) {
  return std::make_unique<TensorStepper>(engine, pace);
}

}  // namespace

extern "C" const torch_module::Identity harrow_identity = {HARROW_MODULE_SOURCES, built_with, runs_with};
extern "C" const CudaEntries harrow_cuda = {cuda::list, cuda::architectures, cuda::use};
extern "C" const EngineEntries harrow_engine = {make_torch_engine};
extern "C" const StepperEntries harrow_stepper = {make_own_stepper};
extern "C" const diff::BackendEntries harrow_backend = {diff::interpret};

}  // namespace harrow
