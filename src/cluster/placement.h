#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/machine.h"

namespace harrow {

/// What one rank can see of its machine.
struct Resources {
  std::string host;
  CpuAllowance cpus;
  /// The UUID of each GPU that the rank can use.
  std::vector<std::string> gpus;
  /// NCCL_HOSTID. NCCL takes ranks that differ in it for ranks on different hosts.
  std::string nccl_host;

  [[nodiscard]] std::string encode() const;
  static Resources decode(const std::string& text);
};

/// What one rank takes.
struct Placement {
  int threads = 1;
  /// Its place in Resources::gpus, or -1.
  int gpu = -1;
};

/// Ranks on one host that may use the same CPUs divide them. Those that see the same GPUs take them in turn.
/// So a rank that Slurm or CUDA_VISIBLE_DEVICES has bound to a GPU keeps it.
std::vector<Placement> place_ranks(std::span<const Resources> ranks);

/// A warning if the launcher has bound the ranks of a host without GPUs to half of its cores or fewer; else
/// empty.
std::string idle_cores(std::span<const Resources> ranks, std::span<const Placement> placements);

/// Whether every rank has a GPU, no two have the same one, and those on one host see the same ones.
bool suit_nccl(std::span<const Resources> ranks, std::span<const Placement> placements);

}  // namespace harrow
