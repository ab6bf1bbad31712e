#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harrow/error.h"

// All that the engines need of CUDA. cuda/gpu.cpp implements it, or no_gpu.cpp in a build without CUDA.
namespace harrow {

/// A batch did not fit in the device's memory. A smaller one may.
class BatchTooLarge : public MachineError {
 public:
  using MachineError::MachineError;
};

/// The UUID of each GPU that CUDA shows this process, by device number.
std::vector<std::string> visible_gpus();

/// Why visible_gpus() is empty, and the mend.
std::string why_no_gpu();

/// Makes `gpu` the calling thread's device, on a stream of its own. Returns the GPU's name.
std::string use_gpu(int gpu);

size_t free_gpu_memory(int gpu);

/// Returns the memory that LibTorch has cached to the device.
void release_gpu_memory();

/// Records GPU work once, and then replays it with a single launch.
class Recording {
 public:
  Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  virtual ~Recording() = default;

  /// Has the effect of `work`, which must be the same each time: the same operations on the same tensors, and
  /// no read by the host. If it cannot be recorded, it is simply run.
  virtual void play(const std::function<void()>& work) = 0;

  [[nodiscard]] virtual bool recorded() const = 0;
};

/// Needs use_gpu().
std::unique_ptr<Recording> make_recording();

}  // namespace harrow
