#include "campaign/rank_resources.h"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "cluster/gpu_collectives.h"
#include "cluster/placement.h"
#include "engine/gpu.h"
#include "support/console.h"
#include "support/error.h"
#include "support/text.h"
#include "support/torch_module.h"

namespace harrow {
namespace {

/// About what LibTorch and CUDA take to start.
constexpr double kGpuStartSeconds = 5;
/// The rest is for CUDA's libraries and NCCL.
constexpr double kUsableMemory = 0.8;

/// Collective. Rank 0 prints each of the ranks' `notes` once.
void print_once(Cluster& cluster, const std::vector<std::string>& notes) {
  std::set<std::string> distinct;
  for (const std::string& text : cluster.gather(fmt::to_string(fmt::join(notes, "\n")))) {
    for (const std::string& note : split(text, '\n')) distinct.insert(note);
  }
  for (const std::string& note : distinct) {
    if (cluster.is_root()) console::note("passing over a GPU: " + note);
  }
}

}  // namespace

RankResources::RankResources(Cluster& cluster, const ResourceRule& rule, std::optional<double> seconds,
                             bool is_repeatable)
    : cluster_(cluster), layout_(rule.layout), gpu_is_optional_(rule.device == ResourceRule::Device::kAuto) {
  GpuList gpus;
  cluster.together([&] {
    if (rule.engine == "torch") torch_module::require("--engine torch");
    const bool cpu_only = rule.engine == "simd" || rule.engine == "ort";
    if (rule.device == ResourceRule::Device::kCuda && cpu_only)
      reject("--device cuda", "the {} engine runs only on the CPU; use --engine torch", rule.engine);
    if (gpu_is_optional_ && rule.engine == "auto" && seconds.value_or(INFINITY) <= kGpuStartSeconds) {
      if (driver_shows_a_gpu())
        gpus.obstacles = {"it would take most of --time to start; --device cuda takes it all the same"};
    } else if (rule.device != ResourceRule::Device::kCpu && !cpu_only) {
      gpus = find_gpus();
    }
    if (rule.device == ResourceRule::Device::kCuda && gpus.usable.empty())
      throw MachineError("--device cuda: no GPU: " + gpus.why_none());
  });
  print_once(cluster, gpus.obstacles);
  Resources own{host_name(), cpu_allowance(), {}, environment_variable("NCCL_HOSTID")};
  for (const Gpu& gpu : gpus.usable) own.gpus.push_back(gpu.uuid);
  std::vector<Resources> ranks;
  for (const std::string& text : cluster.gather(own.encode())) ranks.push_back(Resources::decode(text));
  const std::vector<Placement> placements = place_ranks(ranks);
  if (const std::string idle = idle_cores(ranks, placements);
      !idle.empty() && !rule.threads && cluster.is_root() && cluster.name() == "MPI")
    console::warning(idle);
  pool_ = std::make_unique<ThreadPool>(
      static_cast<int>(rule.threads.value_or(placements[cluster.rank()].threads)));

  cluster.together_here([&] {
    if (const int place = placements[cluster.rank()].gpu; place >= 0) {
      const Gpu& gpu = gpus.usable[place];
      use_gpu(gpu, is_repeatable);
      gpu_ = gpu.number;
      double sharers = 0;
      for (size_t rank = 0; rank < ranks.size(); ++rank)
        sharers += placements[rank].gpu >= 0 && ranks[rank].gpus[placements[rank].gpu] == gpu.uuid ? 1 : 0;
      gpu_bytes_ = kUsableMemory * static_cast<double>(gpu.memory) / sharers;
      device_ = fmt::format("cuda:{} ({})", gpu.number, gpu.name);
    }
  });
  suits_nccl_ = suit_nccl(ranks, placements);
}

void RankResources::link_gpus(const ResourceRule& rule) {
  if (!suits_nccl_ || !rule.may_use_nccl) return;
  GpuLink link = join_gpus(cluster_, rule.rank_timeout);
  gpu_link_ = std::move(link.collectives);
  if (!gpu_link_ && cluster_.is_root())
    console::note(
        fmt::format("ranks exchange through MPI, as {}. --collectives mpi skips NCCL", link.obstacle));
}

}  // namespace harrow
