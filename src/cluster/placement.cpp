#include "cluster/placement.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

namespace harrow {

std::string Resources::encode() const {
  return fmt::format("{}\n{}\n{}\n{} {} {}\n{}", host, nccl_host, cpus.mask, cpus.count, cpus.on_host,
                     cpus.per_task, fmt::join(gpus, "\n"));
}

Resources Resources::decode(const std::string& text) {
  std::istringstream lines(text);
  Resources resources;
  std::getline(lines, resources.host);
  std::getline(lines, resources.nccl_host);
  std::getline(lines, resources.cpus.mask);
  lines >> resources.cpus.count >> resources.cpus.on_host >> resources.cpus.per_task;
  for (std::string gpu; lines >> gpu;) resources.gpus.push_back(gpu);
  return resources;
}

std::vector<Placement> place_ranks(std::span<const Resources> ranks) {
  std::map<std::pair<std::string, std::string>, int> cpu_sharers;
  for (const Resources& rank : ranks) ++cpu_sharers[{rank.host, rank.cpus.mask}];
  std::map<std::pair<std::string, std::vector<std::string>>, int> gpu_turns;
  std::vector<Placement> placements;
  for (const Resources& rank : ranks) {
    const int turn = gpu_turns[{rank.host, rank.gpus}]++;
    const int share = std::max(1, rank.cpus.count / cpu_sharers[{rank.host, rank.cpus.mask}]);
    placements.push_back({rank.cpus.per_task > 0 ? std::min(share, rank.cpus.per_task) : share,
                          rank.gpus.empty() ? -1 : turn % static_cast<int>(rank.gpus.size())});
  }
  return placements;
}

std::string idle_cores(std::span<const Resources> ranks, std::span<const Placement> placements) {
  std::map<std::string, int> threads;  // by host
  for (size_t rank = 0; rank < ranks.size(); ++rank) threads[ranks[rank].host] += placements[rank].threads;
  for (const auto& [host, cpus, gpus, nccl_host] : ranks) {
    if (!gpus.empty() || cpus.count >= cpus.on_host || 2 * threads[host] > cpus.on_host) continue;
    return fmt::format(
        "the ranks on {} are bound to {} of its {} cores, and the others are idle; use `mpirun --bind-to "
        "none`, or "
        "srun's --cpus-per-task",
        host, threads[host], cpus.on_host);
  }
  return "";
}

bool suit_nccl(std::span<const Resources> ranks, std::span<const Placement> placements) {
  std::set<std::pair<std::string, std::string>> taken;
  std::map<std::string, std::set<std::string>> seen_on_host;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    // NCCL fails to start where Slurm's binding hides a neighbour's GPU.
    const std::set<std::string> seen(ranks[rank].gpus.begin(), ranks[rank].gpus.end());
    if (seen_on_host.try_emplace(ranks[rank].host, seen).first->second != seen) return false;
    if (placements[rank].gpu < 0 ||
        !taken.emplace(ranks[rank].nccl_host, ranks[rank].gpus[placements[rank].gpu]).second)
      return false;
  }
  return true;
}

}  // namespace harrow
