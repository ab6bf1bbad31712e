#pragma once

#include <span>
#include <string>
#include <vector>

namespace harrow {

struct Gpu {
  /// CUDA's, in this process.
  int number = 0;
  std::string uuid;
  std::string name;
  /// The compute capability times ten, such as 90.
  int capability = 0;
  /// In bytes.
  size_t memory = 0;
};

struct GpuList {
  std::vector<Gpu> usable;
  /// Why each of the others is passed over, and the mend.
  std::vector<std::string> obstacles;

  /// Why none is usable.
  [[nodiscard]] std::string why_none() const;
};

/// Asks the driver itself, since loading LibTorch takes longer than many a whole run.
bool driver_shows_a_gpu();

/// The GPUs that this process sees. LibTorch is loaded only if the driver shows one.
GpuList find_gpus();

/// Those that the LibTorch module has kernels for; none if it has no CUDA. The module must be usable.
std::vector<std::string> gpu_architectures();

/// Whether code for `architectures`, as nvcc names them (`sm_80`, `compute_90`), runs on a GPU of this
/// `capability`.
bool runs_on(std::span<const std::string> architectures, int capability);

/// Makes `gpu` the calling thread's device, on a stream of its own. If `repeatable`, the same calls then give
/// the same bits in each run, at some cost in speed. Throws MachineError.
void use_gpu(const Gpu& gpu, bool repeatable);

/// See support/torch_module.h.
struct CudaEntries {
  static constexpr const char* kSymbol = "harrow_cuda";

  /// Throws MachineError with the cause, also in a module without CUDA.
  std::vector<Gpu> (*list)();
  /// Those that LibTorch has kernels for. Empty if it does not say.
  std::vector<std::string> (*architectures)();
  void (*use)(int gpu, bool repeatable);
};

}  // namespace harrow
