// The chunk kernel's Device on a GPU.

#include <cuda_runtime_api.h>

#include <array>
#include <type_traits>

#include "torch/cuda/cuda.h"
#include "torch/cuda/kernel_compiler.h"

namespace harrow::cuda {
namespace {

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
  GpuLaunch(cudaKernel_t function, const kernel::Work& work) {
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
    stream_.reset(stream);
    for (const kernel::Buffer* buffer : work.uploads)
      copy(buffer->on_device(), buffer->on_host().data(), buffer->on_host().size(), cudaMemcpyHostToDevice);
    kernel::Jobs jobs = work.jobs;
    std::array<void*, 1> arguments = {&jobs};
    check_cuda(cudaLaunchKernel(function, dim3(work.blocks), dim3(kernel::kThreads), arguments.data(),
                                work.shared_bytes, stream),
               "cudaLaunchKernel");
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

int attribute(cudaDeviceAttr which) {
  int gpu = 0;
  int value = 0;
  check_cuda(cudaGetDevice(&gpu), "cudaGetDevice");
  check_cuda(cudaDeviceGetAttribute(&value, which, gpu), "cudaDeviceGetAttribute");
  return value;
}

class GpuDevice : public kernel::Device {
 public:
  GpuDevice()
      : cubin_(compile_kernel(10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                              attribute(cudaDevAttrComputeCapabilityMinor))),
        shared_bytes_(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
        multiprocessors_(attribute(cudaDevAttrMultiProcessorCount)) {
    cudaLibrary_t library = nullptr;
    check_cuda(cudaLibraryLoadData(&library, cubin_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
               "cudaLibraryLoadData");
    library_.reset(library);
    check_cuda(cudaLibraryGetKernel(&function_, library, kKernelName), "cudaLibraryGetKernel");
    check_cuda(cudaFuncSetAttribute(function_, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes_),
               "cudaFuncSetAttribute");
  }

  [[nodiscard]] size_t shared_bytes() const override { return shared_bytes_; }
  [[nodiscard]] int multiprocessors() const override { return multiprocessors_; }

  std::unique_ptr<kernel::Buffer> allocate(size_t bytes) override {
    return std::make_unique<GpuBuffer>(bytes);
  }
  std::unique_ptr<kernel::Launch> launch(const kernel::Work& work) override {
    return std::make_unique<GpuLaunch>(function_, work);
  }

 private:
  std::string cubin_;
  int shared_bytes_;
  int multiprocessors_;
  Owned<cudaLibrary_t> library_{nullptr, cudaLibraryUnload};
  cudaKernel_t function_ = nullptr;
};

std::unique_ptr<kernel::Device> make_device() {
  return std::make_unique<GpuDevice>();
}

}  // namespace

extern "C" const kernel::Entries harrow_kernel = {make_device, kernel_footprint};

}  // namespace harrow::cuda
