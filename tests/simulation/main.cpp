// simulate SCENARIO [FOLDER]
// Takes a Scenario as JSON, and prints its Outcome. With a folder, nothing but the devices is simulated: the
// launcher's ranks run a real campaign into it, and sleep through their chunks.
#include <fmt/format.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "campaign/campaign.h"
#include "cluster/launch.h"
#include "simulation/simulation.h"
#include "store/merge.h"

namespace harrow::simulation {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Scenario, ranks, rows, seconds, seed, wrong, robust, easiest,
                                                hardest, is_sorted, seed_bytes, lanes, steps, rate,
                                                row_seconds, confirm_seconds, publish_seconds, spread,
                                                stragglers, start_spread, hop_seconds, link_bytes_per_second)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Outcome, seconds, search_seconds, useful_seconds,
                                                  evaluations, broken, epochs, bytes, messages)

namespace {

class SleepingClock : public Clock {
 public:
  [[nodiscard]] double now() const override { return watch_.seconds(); }
  void spend(double seconds) override { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

 private:
  Stopwatch watch_;
};

/// It leaves out what only the simulation can know.
Outcome outcome_in(const std::filesystem::path& folder, const Totals& totals) {
  Outcome outcome{.evaluations = totals.evaluations, .broken = totals.sat};
  const Catalog run = read_run(folder);
  for (const auto& [key, report] : run.reports) {
    outcome.seconds = std::max(outcome.seconds, report.attempt_seconds);
    outcome.search_seconds += report.search_seconds / static_cast<double>(run.reports.size());
    outcome.epochs = report.epochs;
    outcome.bytes = std::max(outcome.bytes,
                             static_cast<double>(report.exchange_bytes) / static_cast<double>(report.epochs));
  }
  return outcome;
}

void run_for_real(World& world, const std::filesystem::path& folder) {
  const Plan plan{.budget = {.seconds = world.scenario.seconds},
                  .resources = {.threads = 1, .device = ResourceRule::Device::kCpu},
                  .output = {.folder = folder, .quiet = true}};
  const std::unique_ptr<Cluster> cluster = join_cluster(plan.resources.rank_timeout);
  const RankResources resources(*cluster, plan.resources);
  Attempt attempt = begin_attempt(*cluster, plan, std::vector<Instance>(world.rows.size()),
                                  [](std::uint64_t) { return ""; });
  const Budget budget(plan.budget, attempt, *cluster, Stopwatch(), std::nullopt);
  SleepingClock clock;
  PretendWorker worker(world, cluster->rank(), clock);
  const Totals totals = run_campaign(resources, worker, attempt, budget, plan);
  if (cluster->is_root()) fmt::print("{}\n", nlohmann::json(outcome_in(folder, totals)).dump());
  cluster->leave();
}

}  // namespace
}  // namespace harrow::simulation

int main(int count, char** arguments) try {
  using namespace harrow::simulation;
  World world(nlohmann::json::parse(count > 1 ? arguments[1] : "{}").get<Scenario>());
  if (count > 2) {
    run_for_real(world, arguments[2]);
  } else {
    fmt::print("{}\n", nlohmann::json(simulate(world)).dump());
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
