#pragma once

// The part of NCCL's interface that the NCCL code uses. See stand_in.h.

#include "cuda_runtime_api.h"

// NOLINTBEGIN: the names and forms are NCCL's.
enum ncclResult_t { ncclSuccess, ncclRemoteError, ncclSystemError, ncclInProgress };
enum ncclDataType_t { ncclUint8 };
enum ncclRedOp_t { ncclMax };
struct ncclUniqueId {
  char internal[128];
};
struct ncclConfig_t {
  int blocking = 1;
};
#define NCCL_CONFIG_INITIALIZER \
  {                             \
  }
using ncclComm_t = struct StandInCommunicator*;

const char* ncclGetErrorString(ncclResult_t);
ncclResult_t ncclGetUniqueId(ncclUniqueId*);
ncclResult_t ncclCommInitRankConfig(ncclComm_t*, int, ncclUniqueId, int, ncclConfig_t*);
ncclResult_t ncclCommDestroy(ncclComm_t);
ncclResult_t ncclCommAbort(ncclComm_t);
ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t*);
ncclResult_t ncclAllReduce(const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, ncclComm_t, cudaStream_t);

// NOLINTEND
