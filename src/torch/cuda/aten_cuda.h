#pragma once

// All that cuda.cpp takes from LibTorch. A test puts a stand-in in this header's place.

#include <ATen/Context.h>
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/cuda/CUDAConfig.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

namespace at::cuda {

/// Its own header needs those of cuBLAS, cuSPARSE and cuSOLVER.
void clearCublasWorkspaces();  // NOLINT(readability-identifier-naming)

}  // namespace at::cuda
