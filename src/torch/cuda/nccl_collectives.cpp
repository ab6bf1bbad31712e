#include <cuda_runtime_api.h>
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <exception>
#include <utility>

#include "cluster/gpu_collectives.h"
#include "cluster/watchdog.h"

namespace harrow {
namespace {

/// For the two calls that block: joining and leaving.
constexpr double kBlockingSeconds = 600;

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

/// The other ranks are, or soon will be, inside a collective that this one cannot join.
[[noreturn]] void fail(const std::string& call, const char* cause) {
  throw RankLost(call + " failed on " + host_name() + ": " + cause + "; NCCL_DEBUG=WARN may tell more");
}

void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) fail(call, cudaGetErrorString(status));
}

void check(ncclResult_t status, const char* call) {
  if (status != ncclSuccess) fail(call, ncclGetErrorString(status));
}

/// One operation's bytes on the device, and pinned on the host so that copying them does not block.
class Staging {
 public:
  /// Keeps its memory if that is enough, because allocating waits for the whole device.
  void reserve(size_t bytes) {
    if (bytes <= capacity_) return;
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "cudaMalloc");
    device_.reset(memory);
    check(cudaMallocHost(&memory, bytes), "cudaMallocHost");
    host_.reset(memory);
    capacity_ = bytes;
  }

  [[nodiscard]] std::byte* device() const { return static_cast<std::byte*>(device_.get()); }
  [[nodiscard]] std::byte* host() const { return static_cast<std::byte*>(host_.get()); }

 private:
  size_t capacity_ = 0;
  std::unique_ptr<void, cudaError_t (*)(void*)> device_{nullptr, cudaFree};
  std::unique_ptr<void, cudaError_t (*)(void*)> host_{nullptr, cudaFreeHost};
};

/// Works on a stream of its own, so the search's kernels run beside it, and never waits for that stream.
class NcclCollectives : public Collectives {
 public:
  NcclCollectives(const ncclUniqueId& id, int rank, int size) : rank_(rank), size_(size) {
    // Otherwise NCCL connects inside the first collective of each kind, which then blocks.
    ::setenv("NCCL_RUNTIME_CONNECT", "0", /*overwrite=*/0);
    const Watchdog watchdog(kBlockingSeconds, "harrow: NCCL did not start on " + host_name());
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    check(ncclCommInitRank(&communicator_, size, id, rank), "ncclCommInitRank");
  }

  ~NcclCollectives() override {
    const Watchdog watchdog(kBlockingSeconds, "harrow: NCCL did not shut down");
    // Destroying would wait for operations that may never end.
    if (results_.empty() && std::uncaught_exceptions() == 0) {
      ncclCommDestroy(communicator_);
    } else {
      ncclCommAbort(communicator_);
    }
    cudaStreamDestroy(stream_);
  }

  [[nodiscard]] std::string_view name() const override { return "NCCL"; }

  std::span<std::uint8_t> place_on_device(std::span<std::uint8_t> bytes) override {
    placed_ = bytes;
    lags_ = false;
    if (bytes.empty()) return {};
    resident_.reserve(bytes.size());
    check(cudaMemsetAsync(resident_.device(), 0, bytes.size(), stream_), "cudaMemsetAsync");
    check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
    return {reinterpret_cast<std::uint8_t*>(resident_.device()), bytes.size()};
  }

  void start_max(std::span<std::uint8_t> bytes) override {
    const bool in_place =
        !placed_.empty() && bytes.data() == placed_.data() && bytes.size() == placed_.size();
    const Staging& staging = in_place ? resident_ : next_staging(bytes.size());
    if (!in_place || std::exchange(lags_, false)) send(std::as_bytes(bytes), staging, 0);
    check(ncclAllReduce(staging.device(), staging.device(), bytes.size(), ncclUint8, ncclMax, communicator_,
                        stream_),
          "ncclAllReduce");
    fetch(staging, std::as_writable_bytes(bytes));
  }

  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    const size_t offset = mine.size() * rank_;  // NCCL gathers in place from here
    const Staging& staging = next_staging(mine.size() * size_);
    send(mine, staging, offset);
    check(ncclAllGather(staging.device() + offset, staging.device(), mine.size(), ncclUint8, communicator_,
                        stream_),
          "ncclAllGather");
    fetch(staging, all.first(mine.size() * size_));
  }

  bool finished() override {
    if (results_.empty()) return true;
    ncclResult_t asynchronous = ncclSuccess;
    check(ncclCommGetAsyncError(communicator_, &asynchronous), "ncclCommGetAsyncError");
    check(asynchronous, "an NCCL collective");
    const cudaError_t status = cudaStreamQuery(stream_);
    if (status == cudaErrorNotReady) {
      cudaGetLastError();  // or LibTorch's next check would take it for a failure of its own
      return false;
    }
    check(status, "cudaStreamQuery");
    for (const auto& [staging, result] : results_) {
      const std::span<const std::byte> arrived(staging->host(), result.size());
      if (staging == &resident_) {
        std::ranges::transform(arrived, result, result.begin(),
                               [](std::byte a, std::byte b) { return std::max(a, b); });
        lags_ = !std::ranges::equal(arrived, result);
      } else {
        std::ranges::copy(arrived, result.begin());
      }
    }
    results_.clear();
    return true;
  }

 private:
  struct Result {
    const Staging* staging;
    std::span<std::byte> bytes;
  };

  const Staging& next_staging(size_t bytes) {
    stagings_.resize(std::max(stagings_.size(), results_.size() + 1));
    stagings_[results_.size()].reserve(bytes);
    return stagings_[results_.size()];
  }

  void send(std::span<const std::byte> input, const Staging& staging, size_t offset) {
    std::ranges::copy(input, staging.host() + offset);
    check(cudaMemcpyAsync(staging.device() + offset, staging.host() + offset, input.size(),
                          cudaMemcpyHostToDevice, stream_),
          "cudaMemcpyAsync");
  }

  void fetch(const Staging& staging, std::span<std::byte> result) {
    results_.push_back({&staging, result});
    check(cudaMemcpyAsync(staging.host(), staging.device(), result.size(), cudaMemcpyDeviceToHost, stream_),
          "cudaMemcpyAsync");
  }

  size_t rank_;
  size_t size_;
  cudaStream_t stream_ = nullptr;
  ncclComm_t communicator_ = nullptr;
  std::deque<Staging> stagings_;
  std::vector<Result> results_;  // of the operations under way

  // See place_on_device().
  std::span<std::uint8_t> placed_;
  Staging resident_;
  bool lags_ = false;  // the host has what the device lacks
};

std::string make_id() {
  ncclUniqueId id{};
  check(ncclGetUniqueId(&id), "ncclGetUniqueId");
  return {reinterpret_cast<const char*>(&id), sizeof id};
}

std::unique_ptr<Collectives> join(const std::string& shared, int rank, int size) {
  ncclUniqueId id{};
  std::memcpy(&id, shared.data(), sizeof id);
  return std::make_unique<NcclCollectives>(id, rank, size);
}

}  // namespace

extern "C" const NcclEntries harrow_nccl = {make_id, join};

}  // namespace harrow
