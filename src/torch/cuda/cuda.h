#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/gpu.h"

// All that the module needs of CUDA, but for NCCL and its own kernels. cuda.cpp implements it, or no_cuda.cpp
// for a LibTorch without CUDA.
namespace harrow::cuda {

/// These three are the CudaEntries.
std::vector<Gpu> list();
std::vector<std::string> architectures();
void use(int gpu, bool repeatable);

/// Unless the cudaError_t `status` is a success, throws OutOfDeviceMemory or another MachineError. Only with
/// CUDA.
void check_cuda(int status, const char* call);

/// Makes a `call` that may wait for the GPU. If the GPU hangs, that ends the process with a message, as
/// nothing could be freed. Streams do this themselves.
void watched(const std::function<void()>& call);

/// A queue of work on the current GPU, which runs beside that of all other streams. When it goes, the memory
/// that LibTorch has cached returns to the device.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  /// The operations that `work` calls go into this queue.
  virtual void enqueue(const std::function<void()>& work) = 0;
  virtual void wait() = 0;
};

/// Needs use().
std::unique_ptr<Stream> make_stream();

/// Captures GPU work once as a CUDA graph, and then replays it with a single launch.
class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  virtual ~Graph() = default;

  /// Has the effect of `work`, which must be the same each time: the same operations on the same tensors, and
  /// no read by the host. If it cannot be captured, it is simply run, and that call returns why.
  virtual std::string run(const std::function<void()>& work) = 0;

  [[nodiscard]] virtual bool captured() const = 0;
};

/// For use inside one Stream. cuDNN times its algorithms for the work, unless that must be repeatable. Unless
/// it `captures`, it runs the work plainly each time.
std::unique_ptr<Graph> make_graph(bool captures = true);

}  // namespace harrow::cuda
