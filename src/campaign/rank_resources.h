#pragma once

#include <memory>
#include <string>

#include "cluster/cluster.h"
#include "engine/choice.h"
#include "plan/plan.h"

namespace harrow {

/// A rank's threads, its device, and its links to the other ranks.
class RankResources {
 public:
  /// Collective. Throws MachineError if a GPU or LibTorch is asked for and missing. Under `--device auto`, it
  /// says why a GPU is passed over. `seconds` is the length of work that a clock ends. Work on the GPU that
  /// `is_repeatable` gives the same results each time.
  RankResources(Cluster& cluster, const ResourceRule& rule, std::optional<double> seconds = {},
                bool is_repeatable = true);

  /// Collective. Has NCCL carry bulk() where the ranks' GPUs and the rule allow that. If it does not start, a
  /// note says why.
  void link_gpus(const ResourceRule& rule);

  [[nodiscard]] Hardware hardware() const {
    return {*pool_, gpu_, gpu_bytes_, gpu_is_optional_, nullptr, layout_};
  }
  [[nodiscard]] int threads() const { return pool_->size(); }
  /// For people, such as `cpu` or `cuda:0 (NAME)`.
  [[nodiscard]] const std::string& device() const { return device_; }

  [[nodiscard]] Cluster& cluster() const { return cluster_; }
  /// Carries coverage and seeds: NCCL between GPUs, else the cluster itself.
  [[nodiscard]] Collectives& bulk() const { return gpu_link_ ? *gpu_link_ : cluster_; }

 private:
  Cluster& cluster_;
  std::unique_ptr<ThreadPool> pool_;
  int gpu_ = -1;
  double gpu_bytes_ = 0;
  std::optional<simd::Layout> layout_;
  bool gpu_is_optional_;
  bool suits_nccl_ = false;
  std::string device_ = "cpu";
  std::unique_ptr<Collectives> gpu_link_;
};

}  // namespace harrow
