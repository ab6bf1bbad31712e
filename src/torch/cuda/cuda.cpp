#include "torch/cuda/cuda.h"

#include <ATen/Context.h>
#include <ATen/cuda/CUDAConfig.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <regex>

#include "harrow/error.h"
#include "torch/out_of_memory.h"

namespace harrow::cuda {
namespace {

cudaDeviceProp properties_of(int gpu) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, gpu), "cudaGetDeviceProperties");
  return properties;
}

/// A graph cannot be captured on the default stream, nor on one whose capture has failed.
void take_new_stream() {
  c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromPool());
}

/// A capture that ends in an error leaves the allocator drawing from the graph's pool, and it could then
/// never empty its cache.
void give_back(at::cuda::MempoolId_t pool) {
  const c10::DeviceIndex device = c10::cuda::current_device();
  try {
    c10::cuda::CUDACachingAllocator::endAllocateToPool(device, pool);
    c10::cuda::CUDACachingAllocator::releasePool(device, pool);
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the capture had got far enough to end it
  }
}

void set_kernels(bool tuned, bool tensor_cores) {
  at::globalContext().setBenchmarkCuDNN(tuned);
  at::globalContext().setAllowTF32CuDNN(tensor_cores);
  at::globalContext().setAllowTF32CuBLAS(tensor_cores);
}

/// Outside of it, kernels are in float32 and untuned: a pass that runs once is not worth timing.
class TunedKernels {
 public:
  explicit TunedKernels(bool tensor_cores) { set_kernels(/*tuned=*/true, tensor_cores); }
  TunedKernels(const TunedKernels&) = delete;
  TunedKernels& operator=(const TunedKernels&) = delete;
  ~TunedKernels() { set_kernels(/*tuned=*/false, /*tensor_cores=*/false); }
};

class PoolStream : public Stream {
 public:
  PoolStream() = default;
  PoolStream(const PoolStream&) = delete;
  PoolStream& operator=(const PoolStream&) = delete;

  /// Neither a dead graph's pool nor the blocks of this stream would serve any other.
  ~PoolStream() override {
    try {
      stream_.synchronize();
      if (used_) c10::cuda::CUDACachingAllocator::emptyCache();
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the next call reports a broken device
    }
  }

  void enqueue(const std::function<void()>& work) override {
    const c10::cuda::CUDAStreamGuard guard(stream_);
    used_ = true;
    work();
    stream_ = c10::cuda::getCurrentCUDAStream();  // another, after a capture has failed
  }

  void wait() override { stream_.synchronize(); }

 private:
  c10::cuda::CUDAStream stream_ = c10::cuda::getStreamFromPool();
  bool used_ = false;
};

class CapturedGraph : public Graph {
 public:
  CapturedGraph(bool wanted, bool tensor_cores) : wanted_(wanted), tensor_cores_(tensor_cores) {}

  std::string run(const std::function<void()>& work) override {
    const TunedKernels kernels(tensor_cores_);
    // The first run is a plain one, so that libraries time their algorithms and set up their workspaces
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
    } catch (const c10::Error&) {  // it repeats the error that is being handled
      give_back(pool);
    }
    cudaGetLastError();
    take_new_stream();
  }

  bool wanted_;
  bool tensor_cores_;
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
  const std::string flags = NVCC_FLAGS_EXTRA;
  const std::regex code("code=((sm|compute)_[0-9]+[a-z]?)");
  return {std::sregex_token_iterator(flags.begin(), flags.end(), code, 1), std::sregex_token_iterator()};
}

void use(int gpu) {
  check_cuda(cudaSetDevice(gpu), "cudaSetDevice");
  set_kernels(/*tuned=*/false, /*tensor_cores=*/false);  // cuDNN's default is TF32
  try {
    take_new_stream();
  } catch (const c10::Error& error) {
    throw MachineError(error.what_without_backtrace());
  }
}

std::unique_ptr<Stream> make_stream() {
  return std::make_unique<PoolStream>();
}

std::unique_ptr<Graph> make_graph(bool tensor_cores) {
  const char* choice = std::getenv("HARROW_CUDA_GRAPHS");
  return std::make_unique<CapturedGraph>(choice == nullptr || std::string_view(choice) != "0", tensor_cores);
}

}  // namespace harrow::cuda
