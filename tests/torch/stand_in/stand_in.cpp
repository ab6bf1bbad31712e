#include "stand_in.h"

#include <gtest/gtest.h>
#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <thread>
#include <utility>

#include "nccl.h"
#include "support/stopwatch.h"

struct StandInStream {
  /// Each is called until it says that it is done.
  std::deque<std::function<bool()>> queue;
};

struct StandInCommunicator {
  MPI_Comm mpi = MPI_COMM_NULL;
  size_t rank = 0;
  size_t size = 0;
  /// What the last call has left to do, for the second poll after it.
  std::function<ncclResult_t()> rest;
  bool polled = false;
  std::atomic<bool> closed = false;
};

namespace harrow::testing::stand_in {

std::vector<std::string>& calls() {
  static std::vector<std::string> log;
  return log;
}

NcclFault& fault() {
  static NcclFault current = NcclFault::kNone;
  return current;
}

bool& capturing() {
  static bool under_way = false;
  return under_way;
}

namespace {

// Neither kind is ever deleted, so that a use after its end can be noticed.
std::deque<StandInStream> streams;
std::deque<StandInCommunicator> communicators;

using Blocks = std::map<const std::byte*, std::vector<std::byte>, std::greater<>>;

Blocks& device_blocks() {
  static Blocks blocks;
  return blocks;
}

Blocks& pinned_blocks() {
  static Blocks blocks;
  return blocks;
}

cudaError_t allocate(Blocks& blocks, void** memory, size_t bytes) {
  std::vector<std::byte> block(bytes, std::byte{0xEE});
  *memory = block.data();
  blocks[static_cast<const std::byte*>(*memory)] = std::move(block);
  return cudaSuccess;
}

cudaError_t release(Blocks& blocks, void* memory) {
  for (StandInStream& stream : streams) cudaStreamSynchronize(&stream);
  EXPECT_EQ(blocks.erase(static_cast<const std::byte*>(memory)), 1);
  return cudaSuccess;
}

void expect_within(const Blocks& blocks, const void* memory, size_t bytes) {
  const auto* first = static_cast<const std::byte*>(memory);
  const auto block = blocks.lower_bound(first);
  EXPECT_TRUE(block != blocks.end() && first + bytes <= block->first + block->second.size())
      << "the wrong kind of memory";
}

ncclResult_t close(ncclComm_t communicator, const char* call) {
  calls().emplace_back(call);
  EXPECT_FALSE(communicator->closed.exchange(true));
  return ncclSuccess;
}

/// `start` begins it in MPI.
ncclResult_t enqueue(ncclComm_t communicator, cudaStream_t stream,
                     const std::function<void(MPI_Request*)>& start) {
  EXPECT_FALSE(communicator->closed || communicator->rest);
  communicator->rest = [=] {
    stream->queue.emplace_back([=, request = MPI_REQUEST_NULL]() mutable {
      if (communicator->closed || fault() == NcclFault::kCollectivesDoNothing) return true;
      if (fault() == NcclFault::kCollectivesHang) return false;
      if (request == MPI_REQUEST_NULL) start(&request);
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      return done != 0;
    });
    return ncclSuccess;
  };
  return ncclInProgress;
}

}  // namespace
}  // namespace harrow::testing::stand_in

using namespace harrow::testing::stand_in;

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter): the names are CUDA's and NCCL's.
const char* cudaGetErrorString(cudaError_t) {
  return "not ready";
}
cudaError_t cudaGetLastError() {
  return cudaSuccess;
}
cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return allocate(device_blocks(), memory, bytes);
}
cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  return allocate(pinned_blocks(), memory, bytes);
}
cudaError_t cudaFree(void* memory) {
  return release(device_blocks(), memory);
}
cudaError_t cudaFreeHost(void* memory) {
  return release(pinned_blocks(), memory);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const bool up = kind == cudaMemcpyHostToDevice;
  calls().push_back((up ? "upload " : "download ") + std::to_string(bytes));
  expect_within(device_blocks(), up ? to : from, bytes);
  expect_within(pinned_blocks(), up ? from : to, bytes);
  stream->queue.emplace_back([=] { return std::memcpy(to, from, bytes) == to; });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  EXPECT_EQ(flags, cudaStreamNonBlocking);
  *stream = &streams.emplace_back();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  stream->queue.clear();
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  if (stream->queue.empty()) return cudaSuccess;
  if (stream->queue.front()()) stream->queue.pop_front();
  return cudaErrorNotReady;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  for (const harrow::Stopwatch clock; cudaStreamQuery(stream) != cudaSuccess; std::this_thread::yield()) {
    if (clock.seconds() < 60) continue;
    ADD_FAILURE() << "a wait for the device does not end";
    stream->queue.clear();
  }
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  *status = capturing() ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int) {
  return cudaSuccess;
}
cudaError_t cudaGetDeviceCount(int* count) {
  *count = 0;
  return cudaSuccess;
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp*, int) {
  return cudaErrorNotReady;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  expect_within(device_blocks(), memory, bytes);
  stream->queue.emplace_back([=] { return std::memset(memory, value, bytes) == memory; });
  return cudaSuccess;
}

const char* ncclGetErrorString(ncclResult_t error) {
  return error == ncclRemoteError ? "a peer has failed" : "no network";
}
ncclResult_t ncclCommDestroy(ncclComm_t communicator) {
  return close(communicator, "destroy");
}
ncclResult_t ncclCommAbort(ncclComm_t communicator) {
  return close(communicator, "abort");
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  calls().emplace_back("id");
  std::to_string(::getpid()).copy(&id->internal[100], 20);  // after zeros, which must not end it
  return fault() == NcclFault::kNoId ? ncclSystemError : ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* communicator, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  EXPECT_EQ(config->blocking, 0);
  calls().emplace_back("join");
  ncclUniqueId first = id;
  MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
  EXPECT_EQ(std::memcmp(&first, &id, sizeof id), 0);
  StandInCommunicator& made = communicators.emplace_back();
  made.rank = rank;
  made.size = size;
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &made.mpi);
  if (fault() == NcclFault::kStartIsRefused) return ncclSystemError;
  made.rest = [] {
    if (fault() == NcclFault::kStartHangs) return ncclInProgress;
    return fault() == NcclFault::kStartFails ? ncclSystemError : ncclSuccess;
  };
  *communicator = &made;
  return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t* state) {
  EXPECT_FALSE(communicator->closed);
  *state = fault() == NcclFault::kPeerHasFailed ? ncclRemoteError : ncclSuccess;
  if (!communicator->rest || *state != ncclSuccess) return ncclSuccess;
  *state = std::exchange(communicator->polled, !communicator->polled) ? communicator->rest() : ncclInProgress;
  if (*state == ncclSuccess) communicator->rest = nullptr;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t, ncclRedOp_t,
                           ncclComm_t communicator, cudaStream_t stream) {
  calls().push_back("max " + std::to_string(count));
  EXPECT_EQ(from, to);
  expect_within(device_blocks(), to, count);
  return enqueue(communicator, stream, [=](MPI_Request* request) {
    MPI_Iallreduce(MPI_IN_PLACE, to, static_cast<int>(count), MPI_UINT8_T, MPI_MAX, communicator->mpi,
                   request);
  });
}

// NOLINTEND(readability-identifier-naming, readability-named-parameter)
