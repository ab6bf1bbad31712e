#include "torch/cuda/cuda.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <mutex>
#include <string_view>
#include <utility>

#include "cluster/watchdog.h"
#include "harrow/error.h"
#include "torch/cuda/aten_cuda.h"
#include "torch/out_of_memory.h"

namespace harrow::cuda {
namespace {

cudaDeviceProp properties_of(int gpu) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, gpu), "cudaGetDeviceProperties");
  return properties;
}

/// Streams that each have one user at a time, which the 32 of LibTorch's pool do not. None is ever destroyed,
/// as LibTorch's allocators remember them.
class StreamStock {
 public:
  static StreamStock& of_process() {
    static StreamStock stock;
    return stock;
  }

  c10::cuda::CUDAStream take() {
    const c10::DeviceIndex device = c10::cuda::current_device();
    const std::scoped_lock lock(mutex_);
    if (const auto idle = std::ranges::find(idle_, device, &c10::cuda::CUDAStream::device_index);
        idle != idle_.end()) {
      const c10::cuda::CUDAStream stream = *idle;
      idle_.erase(idle);
      return stream;
    }
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    return c10::cuda::getStreamFromExternal(stream, device);
  }

  void put_back(c10::cuda::CUDAStream stream) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(stream);
  }

 private:
  std::mutex mutex_;
  std::vector<c10::cuda::CUDAStream> idle_;
};

/// LibTorch's pinned memory has pools from 2.11 on.
template <typename Allocator>
void close_pinned_pool(Allocator* allocator, at::cuda::MempoolId_t pool) {
  if constexpr (requires { allocator->end_allocate_to_pool(pool); }) {
    allocator->end_allocate_to_pool(pool);
    allocator->release_pool(pool);
  }
}

/// A capture that ends in an error may leave the allocators drawing from the graph's pool. They would go on
/// asking the dead graph, and could never empty their caches.
void close_pool(at::cuda::MempoolId_t pool) {
  const c10::DeviceIndex device = c10::cuda::current_device();
  try {
    c10::cuda::CUDACachingAllocator::endAllocateToPool(device, pool);
    c10::cuda::CUDACachingAllocator::releasePool(device, pool);
    close_pinned_pool(at::getHostAllocator(at::kCUDA), pool);
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the capture had got far enough to close it
  }
}

/// cuBLAS has a workspace for each stream, and some releases of LibTorch free it with any graph of that
/// stream. Inside this, cuBLAS takes a new one. In a capture that lies in the graph's own pool, and so lasts
/// just as long as the graph.
class OwnWorkspace {
 public:
  OwnWorkspace() { at::cuda::clearCublasWorkspaces(); }
  OwnWorkspace(const OwnWorkspace&) = delete;
  OwnWorkspace& operator=(const OwnWorkspace&) = delete;
  ~OwnWorkspace() { at::cuda::clearCublasWorkspaces(); }
};

/// Outside of it, kernels are untuned: a pass that runs once is not worth timing.
class TunedKernels {
 public:
  /// Algorithms round differently, and a race may have another winner in the next run.
  TunedKernels() { at::globalContext().setBenchmarkCuDNN(!at::globalContext().deterministicAlgorithms()); }
  TunedKernels(const TunedKernels&) = delete;
  TunedKernels& operator=(const TunedKernels&) = delete;
  ~TunedKernels() { at::globalContext().setBenchmarkCuDNN(false); }
};

class OwnStream : public Stream {
 public:
  OwnStream() = default;
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;

  /// Neither a dead graph's pool nor the blocks of this stream would serve any other.
  ~OwnStream() override {
    try {
      if (used_) {
        watched([&] {
          stream_.synchronize();
          at::cuda::clearCublasWorkspaces();
          c10::cuda::CUDACachingAllocator::emptyCache();
        });
      }
      StreamStock::of_process().put_back(stream_);
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the next call reports a broken device
    }
  }

  void enqueue(const std::function<void()>& work) override {
    const c10::cuda::CUDAStreamGuard guard(stream_);
    used_ = true;
    watched(work);
  }

  void wait() override {
    watched([&] { stream_.synchronize(); });
  }

 private:
  c10::cuda::CUDAStream stream_ = StreamStock::of_process().take();
  bool used_ = false;
};

class CapturedGraph : public Graph {
 public:
  explicit CapturedGraph(bool wanted) : wanted_(wanted) {}

  std::string run(const std::function<void()>& work) override {
    const TunedKernels kernels;
    // The first run is a plain one, so that libraries time their algorithms and load their kernels
    // outside the capture.
    const bool second = std::exchange(has_run_, true) && std::exchange(wanted_, false);
    std::string failure = second ? capture(work) : "";
    if (graph_) {
      graph_->replay();
    } else {
      work();
    }
    return failure;
  }

  [[nodiscard]] bool captured() const override { return graph_ != nullptr; }

 private:
  /// Capturing runs nothing, so a failure leaves the tensors as they were.
  std::string capture(const std::function<void()>& work) {
    c10::cuda::getCurrentCUDAStream().synchronize();
    const OwnWorkspace workspace;
    c10::cuda::CUDACachingAllocator::emptyCache();  // the graph's pool cannot use what the plain run has left
    auto graph = std::make_unique<at::cuda::CUDAGraph>();
    const at::cuda::MempoolId_t pool = at::cuda::graph_pool_handle();
    try {
      // Thread-local, because NCCL's own threads go on calling CUDA meanwhile.
      graph->capture_begin(pool, cudaStreamCaptureModeThreadLocal);
      work();
      graph->capture_end();
      graph_ = std::move(graph);
      return "";
    } catch (const c10::Error& error) {
      abandon(*graph, pool);
      if (is_out_of_memory(error)) throw;
      return error.what_without_backtrace();
    } catch (...) {
      abandon(*graph, pool);
      throw;
    }
  }

  static void abandon(at::cuda::CUDAGraph& graph, at::cuda::MempoolId_t pool) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaStreamIsCapturing(c10::cuda::getCurrentCUDAStream(), &status);
    try {
      if (status != cudaStreamCaptureStatusNone) graph.capture_end();
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): it repeats the error that is being handled
    }
    cudaGetLastError();
    close_pool(pool);
  }

  bool wanted_;
  bool has_run_ = false;
  std::unique_ptr<at::cuda::CUDAGraph> graph_;
};

}  // namespace

void check_cuda(int status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or LibTorch would report it as its own
  const std::string message =
      std::string(call) + " failed: " + cudaGetErrorString(static_cast<cudaError_t>(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfDeviceMemory(message);
  throw MachineError(message);
}

void watched(const std::function<void()>& call) {
  static StandingWatchdog watchdog(
      600,
      "harrow: the GPU has not answered for ten minutes; check nvidia-smi. What was "
      "saved before this is intact. Carry on with --resume.");
  watchdog.watch(call);
}

std::vector<Gpu> list() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    throw MachineError(std::string("LibTorch's CUDA says \"") + cudaGetErrorString(status) +
                       "\"; build the module against a PyTorch that suits this driver");
  }
  std::vector<Gpu> gpus;
  for (int gpu = 0; gpu < count; ++gpu) {
    const cudaDeviceProp properties = properties_of(gpu);
    std::string uuid;
    for (const char byte : properties.uuid.bytes)
      uuid += std::to_string(static_cast<unsigned char>(byte)) + '.';
    gpus.push_back(
        {gpu, uuid, properties.name, 10 * properties.major + properties.minor, properties.totalGlobalMem});
  }
  return gpus;
}

std::vector<std::string> architectures() {
  // The flags that nvcc was given, as in `-gencode;arch=compute_90,code=sm_90`. LibTorch's own report
  // of them needs a working driver.
  constexpr std::string_view kKey = ",code=";
  std::vector<std::string> names;
  for (std::string_view rest = NVCC_FLAGS_EXTRA; rest.find(kKey) != std::string_view::npos;) {
    rest.remove_prefix(rest.find(kKey) + kKey.size());
    if (rest.starts_with("sm_") || rest.starts_with("compute_"))
      names.emplace_back(rest.substr(0, rest.find_first_of(";, ")));
  }
  return names;
}

void use(int gpu, bool repeatable) {
  check_cuda(cudaSetDevice(gpu), "cudaSetDevice");
  // Sums then go by sorted indices in place of atomic additions, and cuDNN keeps to algorithms without those.
  at::globalContext().setDeterministicAlgorithms(repeatable, /*warn_only=*/true);
  at::globalContext().setDeterministicCuDNN(repeatable);
  at::globalContext().setDeterministicFillUninitializedMemory(false);
  at::globalContext().setAllowTF32CuDNN(false);  // what runs in float32 has to be precise
  at::globalContext().setAllowTF32CuBLAS(false);
  try {
    c10::cuda::setCurrentCUDAStream(StreamStock::of_process().take());
  } catch (const c10::Error& error) {
    throw MachineError(error.what_without_backtrace());
  }
}

std::unique_ptr<Stream> make_stream() {
  return std::make_unique<OwnStream>();
}

std::unique_ptr<Graph> make_graph(bool captures) {
  return std::make_unique<CapturedGraph>(captures);
}

}  // namespace harrow::cuda
