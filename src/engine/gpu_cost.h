#pragma once

#include <algorithm>
#include <bit>

#include "engine/engine.h"

// What a network is expected to cost on a GPU. The constants are a third or so of a data-centre card's
// published peaks; none has been measured.
namespace harrow {

/// Of one core under `simd`, and so the work (see Engine::work) that takes a second.
constexpr double kCoreFlopsPerSecond = 7e10;

constexpr double kGpuFlopsPerSecond = 2e13;

/// Of one step: its kernels' launches, their arithmetic and their memory traffic.
inline double gpu_seconds(const Dimensions& size, double lanes) {
  constexpr double kKernelSeconds = 4e-6;
  constexpr double kStepperKernels = 28;
  constexpr double kValuesPerSecond = 6e10;
  return kKernelSeconds * (kStepperKernels + 2 * size.nodes) +
         lanes * (size.flops / kGpuFlopsPerSecond + size.values / kValuesPerSecond);
}

inline bool gains_from_coarse_steps(const Dimensions& size) {
  constexpr double kLeastFlopsPerValue = 256;  // below this, memory sets the pace and not the products
  return size.convolves || size.flops >= kLeastFlopsPerValue * size.values;
}

/// The batch at which launches take at most about a fifth of a step, in bfloat16 if that gains.
inline int gpu_batch(const Dimensions& size) {
  constexpr double kCoarseGain = 8;
  const double launches = gpu_seconds(size, 0);
  const double lane = (gpu_seconds(size, 1) - launches) / (gains_from_coarse_steps(size) ? kCoarseGain : 1);
  const double lanes = std::clamp(4 * launches / lane, 256.0, 16384.0);
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(lanes)));
}

/// The lanes with which the chunk kernel fills a GPU.
constexpr double kChunkKernelLanes = 8192;

/// Of one step there, which has no launches and no traffic. Fewer lanes take as long, and the host's share of
/// a lane's step sets a floor.
inline double chunk_kernel_seconds(const Dimensions& size, double lanes) {
  constexpr double kHostSeconds = 2e-9;
  return std::max(std::max(lanes, kChunkKernelLanes) * size.flops / kGpuFlopsPerSecond, lanes * kHostSeconds);
}

}  // namespace harrow
