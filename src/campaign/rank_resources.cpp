#include "campaign/rank_resources.h"

#include <fmt/ranges.h>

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

/// Collective. Rank 0 prints each of the ranks' `notes` once.
void print_once(Cluster& cluster, const std::vector<std::string>& notes) {
  std::set<std::string> distinct;
  for (const std::string& text : cluster.gather(fmt::to_string(fmt::join(notes, "\n")))) {
    for (const std::string& note : split(text, '\n')) distinct.insert(note);
  }
  for (const std::string& note : distinct) {
    if (cluster.is_root()) console::line("note: passing over a GPU: " + note);
  }
}

}  // namespace

RankResources::RankResources(Cluster& cluster, const Options& options) : cluster_(cluster) {
  GpuList gpus;
  cluster.together([&] {
    if (options.engine == "torch") torch_module::require("--engine torch");
    const bool cpu_only = options.engine == "simd" || options.engine == "ort";
    if (options.device == "cuda" && cpu_only)
      reject("--device cuda", "the {} engine runs only on the CPU; use --engine torch", options.engine);
    if (options.device != "cpu" && !cpu_only) gpus = find_gpus();
    if (options.device == "cuda" && gpus.usable.empty())
      throw MachineError("--device cuda: no GPU: " + gpus.why_none());
  });
  print_once(cluster, gpus.obstacles);
  Resources own{host_name(), cpu_allowance(), {}, environment_variable("NCCL_HOSTID")};
  for (const Gpu& gpu : gpus.usable) own.gpus.push_back(gpu.uuid);
  std::vector<Resources> ranks;
  for (const std::string& text : cluster.gather(own.encode())) ranks.push_back(Resources::decode(text));
  const std::vector<Placement> placements = place_ranks(ranks);
  pool_ = std::make_unique<ThreadPool>(
      static_cast<int>(options.threads.value_or(placements[cluster.rank()].threads)));

  cluster.together_here([&] {
    if (const int place = placements[cluster.rank()].gpu; place >= 0) {
      const Gpu& gpu = gpus.usable[place];
      use_gpu(gpu);
      gpu_ = gpu.number;
      device_ = fmt::format("cuda:{} ({})", gpu.number, gpu.name);
    }
  });
  if (cluster.size() > 1 && suit_nccl(ranks, placements)) gpu_link_ = join_gpus(cluster);
}

}  // namespace harrow
