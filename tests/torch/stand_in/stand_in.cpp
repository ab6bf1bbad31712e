#include "stand_in.h"

#include <gtest/gtest.h>
#include <mpi.h>
#include <unistd.h>

#include <cstring>
#include <deque>
#include <functional>
#include <map>

#include "nccl.h"

struct StandInStream {
  /// Each starts one piece of work, and may leave a request that must complete before the next.
  std::deque<std::function<void(MPI_Request*)>> queue;
  MPI_Request running = MPI_REQUEST_NULL;
};

struct StandInCommunicator {
  MPI_Comm mpi = MPI_COMM_NULL;
  size_t rank = 0;
  size_t size = 0;
};

namespace harrow::testing::stand_in {

std::vector<std::string>& calls() {
  static std::vector<std::string> log;
  return log;
}

bool& peer_has_failed() {
  static bool failed = false;
  return failed;
}

namespace {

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
  delete communicator;
  return ncclSuccess;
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
  stream->queue.emplace_back([=](MPI_Request*) { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  EXPECT_EQ(flags, cudaStreamNonBlocking);
  *stream = new StandInStream;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  int done = 0;
  MPI_Test(&stream->running, &done, MPI_STATUS_IGNORE);
  if (done != 0 && stream->queue.empty()) return cudaSuccess;
  if (done != 0) {
    stream->queue.front()(&stream->running);
    stream->queue.pop_front();
  }
  return cudaErrorNotReady;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  while (cudaStreamQuery(stream) != cudaSuccess) {
  }
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  expect_within(device_blocks(), memory, bytes);
  stream->queue.emplace_back([=](MPI_Request*) { std::memset(memory, value, bytes); });
  return cudaSuccess;
}

const char* ncclGetErrorString(ncclResult_t) {
  return "a peer has failed";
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
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int size, ncclUniqueId id, int rank) {
  calls().emplace_back("join");
  ncclUniqueId first = id;
  MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
  EXPECT_EQ(std::memcmp(&first, &id, sizeof id), 0);
  *communicator =
      new StandInCommunicator{MPI_COMM_NULL, static_cast<size_t>(rank), static_cast<size_t>(size)};
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &(*communicator)->mpi);
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t* error) {
  *error = peer_has_failed() ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t, ncclRedOp_t,
                           ncclComm_t communicator, cudaStream_t stream) {
  calls().push_back("max " + std::to_string(count));
  EXPECT_EQ(from, to);
  expect_within(device_blocks(), to, count);
  stream->queue.emplace_back([=](MPI_Request* request) {
    MPI_Iallreduce(MPI_IN_PLACE, to, static_cast<int>(count), MPI_UINT8_T, MPI_MAX, communicator->mpi,
                   request);
  });
  return ncclSuccess;
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t, ncclComm_t communicator,
                           cudaStream_t stream) {
  calls().push_back("gather " + std::to_string(count));
  EXPECT_EQ(from, static_cast<std::byte*>(to) + communicator->rank * count);
  expect_within(device_blocks(), to, count * communicator->size);
  stream->queue.emplace_back([=](MPI_Request* request) {
    MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, to, static_cast<int>(count), MPI_BYTE, communicator->mpi,
                   request);
  });
  return ncclSuccess;
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter)
