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
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>

#include "cluster/gpu_collectives.h"
#include "cluster/watchdog.h"

namespace harrow {
namespace {

/// For leaving, which blocks. So does joining under NCCL_COMM_BLOCKING=1.
constexpr double kBlockingSeconds = 300;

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
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or LibTorch would report it as its own
  fail(call, cudaGetErrorString(status));
}

void check(ncclResult_t status, const char* call) {
  if (status != ncclSuccess && status != ncclInProgress) fail(call, ncclGetErrorString(status));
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

/// One that does not block, since only such a one may be aborted while it starts, or by another thread.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() { close(ncclCommAbort); }

  void start(const ncclUniqueId& id, int rank, int size) {
    // Otherwise NCCL connects inside the first collective of each kind, which then waits for the others.
    ::setenv("NCCL_RUNTIME_CONNECT", "0", /*overwrite=*/0);
    const Watchdog watchdog(kBlockingSeconds, "harrow: NCCL did not start on " + host_name());
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    check(ncclCommInitRankConfig(&handle_, size, id, rank, &config), "ncclCommInitRankConfig");
  }

  /// Whether NCCL has carried out the last call. Throws its errors, which may come at any time.
  bool is_ready() {
    ncclResult_t state = ncclSuccess;
    call("ncclCommGetAsyncError", [&](ncclComm_t handle) { return ncclCommGetAsyncError(handle, &state); });
    check(state, "NCCL");
    return state == ncclSuccess;
  }

  /// Returns when the operation is in its stream, so that later work there comes after it.
  template <typename Operation>
  void enqueue(const char* name, const Operation& operation) {
    call(name, operation);
    while (!is_ready()) std::this_thread::yield();
  }

  void close(ncclResult_t (*how)(ncclComm_t)) {
    const Watchdog watchdog(kBlockingSeconds, "harrow: NCCL did not shut down on " + host_name());
    const std::scoped_lock lock(mutex_);
    if (handle_ != nullptr) how(std::exchange(handle_, nullptr));
  }

 private:
  template <typename Call>
  void call(const char* name, const Call& with_handle) {
    const std::scoped_lock lock(mutex_);
    if (handle_ == nullptr) fail("NCCL", "it did not answer in time");
    check(with_handle(handle_), name);
  }

  std::mutex mutex_;
  ncclComm_t handle_ = nullptr;
};

/// Works on a stream of its own, so the search's kernels run beside it, and never waits for that stream.
class NcclCollectives : public Collectives {
 public:
  NcclCollectives(const ncclUniqueId& id, int rank, int size) {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    stream_.reset(stream);
    communicator_.start(id, rank, size);
  }

  ~NcclCollectives() override {
    // Destroying would wait for operations that may never end.
    const bool in_step = results_.empty() && std::uncaught_exceptions() == 0;
    communicator_.close(in_step ? ncclCommDestroy : ncclCommAbort);
  }

  void abandon() override { communicator_.close(ncclCommAbort); }

  [[nodiscard]] std::string_view name() const override { return "NCCL"; }

  std::span<std::uint8_t> place_on_device(std::span<std::uint8_t> bytes) override {
    placed_ = bytes;
    lags_ = false;
    if (bytes.empty()) return {};
    resident_.reserve(bytes.size());
    check(cudaMemsetAsync(resident_.device(), 0, bytes.size(), stream_.get()), "cudaMemsetAsync");
    check(cudaStreamSynchronize(stream_.get()), "cudaStreamSynchronize");
    return {reinterpret_cast<std::uint8_t*>(resident_.device()), bytes.size()};
  }

  void start_max(std::span<std::uint8_t> bytes) override {
    const bool in_place =
        !placed_.empty() && bytes.data() == placed_.data() && bytes.size() == placed_.size();
    const Staging& staging = in_place ? resident_ : next_staging(bytes.size());
    if (!in_place || std::exchange(lags_, false)) send(std::as_bytes(bytes), staging);
    communicator_.enqueue("ncclAllReduce", [&](ncclComm_t handle) {
      return ncclAllReduce(staging.device(), staging.device(), bytes.size(), ncclUint8, ncclMax, handle,
                           stream_.get());
    });
    fetch(staging, std::as_writable_bytes(bytes));
  }

  bool finished() override {
    const cudaError_t status = cudaStreamQuery(stream_.get());
    if (status == cudaErrorNotReady) cudaGetLastError();  // or LibTorch would take it for a failure
    // This comes second, since an operation that was aborted also leaves the stream, with a wrong result.
    if (!communicator_.is_ready() || status == cudaErrorNotReady) return false;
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

  void send(std::span<const std::byte> input, const Staging& staging) {
    std::ranges::copy(input, staging.host());
    check(cudaMemcpyAsync(staging.device(), staging.host(), input.size(), cudaMemcpyHostToDevice,
                          stream_.get()),
          "cudaMemcpyAsync");
  }

  void fetch(const Staging& staging, std::span<std::byte> result) {
    results_.push_back({&staging, result});
    check(cudaMemcpyAsync(staging.host(), staging.device(), result.size(), cudaMemcpyDeviceToHost,
                          stream_.get()),
          "cudaMemcpyAsync");
  }

  std::unique_ptr<std::remove_pointer_t<cudaStream_t>, cudaError_t (*)(cudaStream_t)> stream_{
      nullptr, cudaStreamDestroy};
  Communicator communicator_;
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
