#include "workflow/run_profiles.h"

#include <fmt/format.h>

#include <algorithm>

#include "campaign/stop_signals.h"
#include "support/console.h"
#include "support/input_file.h"
#include "support/output_file.h"
#include "survey/profiler.h"

namespace harrow {

Profiles read_profiles(const std::filesystem::path& file) {
  return Profiles::parse(read_input(file), file);
}

Profiles own_profiles(Cluster& cluster, const Attempt& attempt, std::span<const Instance> instances,
                      const Plan& plan, const Hardware& hardware, const Budget& budget) {
  const std::filesystem::path file = attempt.folder.profile();
  std::string earlier;
  cluster.together([&] {
    if (cluster.is_root() && attempt.number > 1 && std::filesystem::exists(file)) earlier = read_input(file);
  });
  earlier = cluster.broadcast(earlier);
  if (!earlier.empty()) {
    Profiles profiles = Profiles::parse(earlier, file);
    const auto is_as_asked = [&](const Profile& profile) {
      return profile.threshold == plan.strategy.profile_threshold &&
             profile.frequency == plan.strategy.profile_frequency;
    };
    if (std::ranges::all_of(profiles.models, is_as_asked)) return profiles;
  }
  Sampler sampler(cluster, instances, plan, hardware);
  sampler.stop_when(
      [&] { return StopSignals::received() || budget.must_yield() || budget.seconds_left() == 0; });
  if (cluster.is_root()) {
    console::note(fmt::format(
        "no --profile, so profiling on {} into {}",
        sampler.has_data() ? "the run's own samples" : "random points of the specs' boxes", file.string()));
  }
  Profiles profiles =
      make_profiles(sampler, plan.strategy);  // a row at fault will say so when it is searched
  profiles.file = file;
  if (std::ranges::count(sampler.faults(), Sampler::kCutShort) > 0) {
    if (cluster.is_root())
      console::warning(fmt::format("{}; make one beforehand with `harrow profile`", Sampler::kCutShort));
    return profiles;
  }
  cluster.together([&] {
    if (cluster.is_root()) publish_file(file, profiles.text());
  });
  return profiles;
}

}  // namespace harrow
