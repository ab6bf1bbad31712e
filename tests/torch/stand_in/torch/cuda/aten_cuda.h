#pragma once

// LibTorch's streams, graphs and allocators, as far as cuda.cpp uses them. See stand_in.h. They follow the
// strictest releases: pinned memory has pools, and a graph that goes frees its stream's cuBLAS workspace.

#include <c10/util/Exception.h>
#include <cuda_runtime_api.h>

#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#define NVCC_FLAGS_EXTRA "-DX;-gencode;arch=compute_90,code=sm_90a;-gencode=arch=compute_120,code=compute_120"

// NOLINTBEGIN: the names and forms are LibTorch's.
namespace harrow::testing::stand_in {

/// An allocator's private pools.
struct Pools {
  std::set<int> open, held;

  void begin(int pool) { open.insert(pool), held.insert(pool); }
  void end_allocate_to_pool(int pool) {
    if (open.erase(pool) == 0) throw c10::Error("not recording to this pool");
  }
  void release_pool(int pool) {
    if (held.erase(pool) == 0) throw std::logic_error("a pool was released twice");
  }
};

enum class CaptureFault { kNone, kAtBegin, kAtEnd, kAtInstantiation };

struct LibTorch {
  CaptureFault capture_fault = CaptureFault::kNone;

  bool benchmark = false, deterministic = false, deterministic_cudnn = false, tf32 = false;
  cudaStream_t stream = nullptr;
  Pools device_pools, pinned_pools;
  std::map<cudaStream_t, std::shared_ptr<int>> workspaces;
  /// Of the capture under way: the memory of its pool, and the workspaces that its kernels point to.
  std::vector<std::shared_ptr<int>> pool_memory;
  std::vector<std::weak_ptr<int>> pointers;
  int products = 0;

  /// A call of cuBLAS on the current stream.
  void multiply() {
    std::shared_ptr<int>& workspace = workspaces[stream];
    if (!workspace) {
      workspace = std::make_shared<int>();
      if (capturing()) pool_memory.push_back(workspace);
    }
    if (capturing()) return pointers.push_back(workspace);
    ++products;
  }

  void setBenchmarkCuDNN(bool on) { benchmark = on; }
  void setAllowTF32CuDNN(bool) {}
  void setAllowTF32CuBLAS(bool on) { tf32 = on; }
  void setDeterministicAlgorithms(bool on, bool) { deterministic = on; }
  void setDeterministicCuDNN(bool on) { deterministic_cudnn = on; }
  void setDeterministicFillUninitializedMemory(bool) {}
  bool deterministicAlgorithms() const { return deterministic; }
};

inline LibTorch libtorch;

}  // namespace harrow::testing::stand_in

namespace c10 {
using DeviceIndex = signed char;
}

namespace c10::cuda {
using harrow::testing::stand_in::libtorch;

struct CUDAStream {
  cudaStream_t handle;

  operator cudaStream_t() const { return handle; }
  DeviceIndex device_index() const { return 0; }
  void synchronize() const { cudaStreamSynchronize(handle); }
};

struct CUDAStreamGuard {
  explicit CUDAStreamGuard(CUDAStream stream) : before(std::exchange(libtorch.stream, stream)) {}
  ~CUDAStreamGuard() { libtorch.stream = before; }
  cudaStream_t before;
};

inline DeviceIndex current_device() {
  return 0;
}
inline CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex) {
  return {stream};
}
inline CUDAStream getCurrentCUDAStream() {
  return {libtorch.stream};
}
inline void setCurrentCUDAStream(CUDAStream stream) {
  libtorch.stream = stream;
}

namespace CUDACachingAllocator {
inline void emptyCache() {}
inline void endAllocateToPool(DeviceIndex, int pool) {
  libtorch.device_pools.end_allocate_to_pool(pool);
}
inline void releasePool(DeviceIndex, int pool) {
  libtorch.device_pools.release_pool(pool);
}
}  // namespace CUDACachingAllocator
}  // namespace c10::cuda

namespace at {
using namespace harrow::testing::stand_in;

constexpr int kCUDA = 1;
inline LibTorch& globalContext() {
  return libtorch;
}
inline Pools* getHostAllocator(int) {
  return &libtorch.pinned_pools;
}

namespace cuda {
using MempoolId_t = int;

inline MempoolId_t graph_pool_handle() {
  static int pools = 0;
  return ++pools;
}
inline void clearCublasWorkspaces() {
  libtorch.workspaces.clear();
}

class CUDAGraph {
 public:
  ~CUDAGraph() {
    if (!ended_) return;
    libtorch.workspaces.erase(stream_);
    libtorch.device_pools.release_pool(pool_);
    libtorch.pinned_pools.release_pool(pool_);
  }

  void capture_begin(MempoolId_t pool, cudaStreamCaptureMode) {
    pool_ = pool;
    libtorch.device_pools.begin(pool);
    libtorch.pinned_pools.begin(pool);
    fail_if(CaptureFault::kAtBegin);
    capturing() = true;
  }

  void capture_end() {
    capturing() = false;
    memory_ = std::exchange(libtorch.pool_memory, {});
    pointers_ = std::exchange(libtorch.pointers, {});
    fail_if(CaptureFault::kAtEnd);
    libtorch.device_pools.end_allocate_to_pool(pool_);
    libtorch.pinned_pools.end_allocate_to_pool(pool_);
    ended_ = true;
    fail_if(CaptureFault::kAtInstantiation);
  }

  void replay() {
    for (const std::weak_ptr<int>& workspace : pointers_) {
      if (workspace.expired()) throw c10::Error("an illegal memory access");
      ++libtorch.products;
    }
  }

 private:
  static void fail_if(CaptureFault fault) {
    if (libtorch.capture_fault == fault) throw c10::Error("no capture");
  }

  cudaStream_t stream_ = libtorch.stream;
  MempoolId_t pool_ = 0;
  bool ended_ = false;
  std::vector<std::shared_ptr<int>> memory_;
  std::vector<std::weak_ptr<int>> pointers_;
};

}  // namespace cuda
}  // namespace at
// NOLINTEND
