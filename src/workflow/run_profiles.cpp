#include "workflow/run_profiles.h"

#include <fmt/format.h>

#include <algorithm>

#include "campaign/stop_signals.h"
#include "support/console.h"
#include "support/input_file.h"
#include "support/output_file.h"
#include "survey/profiler.h"
#include "workflow/shared_rows.h"

namespace harrow {
namespace {

/// A tenth of a small budget. A run may end long before a large one does, so of that it is a hundredth.
double profiling_share(double budget, double enough) {
  return std::min(budget / 10, std::max(enough, budget / 100));
}

Allowance allowance_of(const Plan& plan, const Budget& budget, std::span<const Instance> instances,
                       int ranks) {
  constexpr double kEnoughSeconds = 1;
  constexpr double kEnoughEvaluations = 16384;
  // A point takes two passes, and a search gives more of its own to the cheaper models.
  constexpr double kEvaluationsPerPoint = 4;
  double evaluations = plan.budget.evaluations ? static_cast<double>(*plan.budget.evaluations) : kInfinity;
  if (plan.stop.row_evaluations)
    evaluations = std::min(
        evaluations, static_cast<double>(*plan.stop.row_evaluations) * static_cast<double>(instances.size()));
  double timeouts = plan.stop.list_timeouts ? 0 : kInfinity;
  for (const Instance& instance : instances) timeouts += instance.timeout / ranks;
  const double seconds = std::min(timeouts, plan.budget.seconds ? budget.seconds_left() : kInfinity);
  return {.points = profiling_share(evaluations, kEnoughEvaluations) / kEvaluationsPerPoint / ranks,
          .seconds = budget.counts_work() ? kInfinity : profiling_share(seconds, kEnoughSeconds)};
}

}  // namespace

Profiles read_profiles(Cluster& cluster, const std::filesystem::path& file) {
  return Profiles::parse(made_by_root(cluster, [&] { return read_input(file); }), file);
}

Profiles own_profiles(Cluster& cluster, const Attempt& attempt, std::span<const Instance> instances,
                      const Plan& plan, const Hardware& hardware, const Budget& budget,
                      const std::shared_ptr<InputCache>& files) {
  const std::filesystem::path file = attempt.folder.profile();
  const std::string earlier = made_by_root(
      cluster, [&] { return attempt.number > 1 && std::filesystem::exists(file) ? read_input(file) : ""; });
  if (!earlier.empty()) {
    Profiles profiles = Profiles::parse(earlier, file);
    const auto is_as_asked = [&](const Profile& profile) {
      return profile.threshold == plan.strategy.profile_threshold &&
             profile.frequency == plan.strategy.profile_frequency;
    };
    profiles.may_lack_some = true;
    if (std::ranges::all_of(profiles.models, is_as_asked)) return profiles;
  }
  Sampler sampler(cluster, instances, plan, hardware, files);
  sampler.stop_when(
      [&] { return StopSignals::received() || budget.must_yield() || budget.seconds_left() == 0; });
  if (cluster.is_root()) {
    console::note(fmt::format(
        "no --profile, so profiling on {} into {}",
        sampler.has_data() ? "the run's own samples" : "random points of the specs' boxes", file.string()));
  }
  // A row at fault will say so when it is searched.
  Profiles profiles =
      make_profiles(sampler, plan.strategy, allowance_of(plan, budget, instances, cluster.size()));
  profiles.file = file;
  profiles.may_lack_some = true;
  const bool is_cut_short = std::ranges::count(sampler.faults(), Sampler::kCutShort) > 0;
  if (is_cut_short || sampler.has_skipped_a_model()) {
    const char* cause =
        is_cut_short ? Sampler::kCutShort
                     : "there was no time to profile some models, so they are searched without coverage";
    if (cluster.is_root())
      console::warning(fmt::format("{}; make {} beforehand with `harrow profile`", cause,
                                   is_cut_short ? "one" : "a profile"));
    return profiles;
  }
  cluster.together([&] {
    if (cluster.is_root()) publish_file(file, profiles.text());
  });
  return profiles;
}

}  // namespace harrow
