// The chunk kernel's Device on a GPU.

#include <cuda_runtime_api.h>

#include <type_traits>

#include "torch/cuda/cuda.h"
#include "torch/cuda/program.h"

namespace harrow::cuda {
namespace {

constexpr const char* kChunkText = R"(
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

Source chunk_source() {
  return {"harrow_run_chunks", kChunkText};
}

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

Owned<void*> allocate_with(cudaError_t (*allocate)(void**, size_t), cudaError_t (*release)(void*),
                           size_t bytes) {
  void* memory = nullptr;
  watched([&] { check_cuda(allocate(&memory, bytes), "allocating for the chunk kernel"); });
  return {memory, release};
}

/// The host's side is pinned, so that copies run beside the host.
class GpuBuffer : public kernel::Buffer {
 public:
  explicit GpuBuffer(size_t bytes)
      : bytes_(bytes),
        host_(allocate_with(cudaMallocHost, cudaFreeHost, bytes)),
        device_(allocate_with(cudaMalloc, cudaFree, bytes)) {}
  GpuBuffer(const GpuBuffer&) = delete;
  GpuBuffer& operator=(const GpuBuffer&) = delete;

  ~GpuBuffer() override {
    watched([&] { device_.reset(); });  // freeing waits for the whole device
  }

  [[nodiscard]] std::span<std::byte> on_host() const override {
    return {static_cast<std::byte*>(host_.get()), bytes_};
  }
  [[nodiscard]] std::byte* on_device() const override { return static_cast<std::byte*>(device_.get()); }

 private:
  size_t bytes_;
  Owned<void*> host_, device_;
};

/// On a stream of its own, so that its first blocks fill the multiprocessors that the last one's leave.
class GpuLaunch : public kernel::Launch {
 public:
  GpuLaunch(void* function, const kernel::Work& work) {
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
    stream_.reset(stream);
    for (const kernel::Buffer* buffer : work.uploads)
      copy(buffer->on_device(), buffer->on_host().data(), buffer->on_host().size(), cudaMemcpyHostToDevice);
    launch_kernel(function, {static_cast<unsigned>(work.blocks), kernel::kThreads, work.shared_bytes},
                  {&work.jobs}, stream);
    for (const kernel::Buffer* buffer : work.downloads)
      copy(buffer->on_host().data(), buffer->on_device(), buffer->on_host().size(), cudaMemcpyDeviceToHost);
  }

  void wait() override {
    watched([&] { check_cuda(cudaStreamSynchronize(stream_.get()), "the chunk kernel"); });
  }

 private:
  void copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) const {
    check_cuda(cudaMemcpyAsync(to, from, bytes, kind, stream_.get()), "cudaMemcpyAsync");
  }

  Owned<cudaStream_t> stream_{nullptr, cudaStreamDestroy};
};

class GpuDevice : public kernel::Device {
 public:
  GpuDevice() { allow_shared_bytes(function_, shared_bytes_); }

  [[nodiscard]] size_t shared_bytes() const override { return shared_bytes_; }
  [[nodiscard]] int multiprocessors() const override { return multiprocessors_; }

  std::unique_ptr<kernel::Buffer> allocate(size_t bytes) override {
    return std::make_unique<GpuBuffer>(bytes);
  }
  std::unique_ptr<kernel::Launch> launch(const kernel::Work& work) override {
    return std::make_unique<GpuLaunch>(function_, work);
  }

 private:
  int shared_bytes_ = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  int multiprocessors_ = attribute(cudaDevAttrMultiProcessorCount);
  void* function_ = kernel_for(chunk_source());
};

std::unique_ptr<kernel::Device> make_device() {
  return std::make_unique<GpuDevice>();
}

kernel::Footprint kernel_footprint(int capability) {
  return footprint_of(chunk_source(), capability);
}

}  // namespace

extern "C" const kernel::Entries harrow_kernel = {make_device, kernel_footprint};

}  // namespace harrow::cuda
