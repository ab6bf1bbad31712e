#pragma once

#include <memory>
#include <string>

#include "campaign/campaign.h"
#include "cluster/cluster.h"
#include "engine/choice.h"
#include "harrow/options.h"

namespace harrow {

/// A rank's threads, its device, and the link that carries its coverage and seeds.
class Station {
 public:
  /// Collective. Goes by `threads`, `device` and `engine`. Throws MachineError if a GPU is asked for and
  /// missing.
  Station(Cluster& cluster, const Options& options);

  [[nodiscard]] Hardware hardware() const { return {*pool_, gpu_}; }
  [[nodiscard]] Seat seat() const {
    return {cluster_, gpu_link_ ? *gpu_link_ : cluster_, device_, pool_->size()};
  }

 private:
  Cluster& cluster_;
  std::unique_ptr<ThreadPool> pool_;
  int gpu_ = -1;
  std::string device_ = "cpu";
  std::unique_ptr<Collectives> gpu_link_;
};

}  // namespace harrow
