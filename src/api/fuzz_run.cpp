#include "api/fuzz_run.h"

#include <fmt/format.h>

#include "api/data_rows.h"
#include "api/job_file.h"
#include "api/option_table.h"
#include "api/station.h"
#include "campaign/stop_signals.h"
#include "cluster/launch.h"
#include "fuzz/fuzz_worker.h"
#include "support/console.h"
#include "support/text.h"

namespace harrow {
namespace {

std::string resolved_job(Options options, std::uint64_t seed) {
  options.seed = seed;
  options.time = time_budget(options);
  return job_file_text(options);
}

void announce(const Attempt& attempt, const Seat& seat, size_t specs) {
  const std::string resumed =
      attempt.number == 1 ? "" : fmt::format(", resumed after {:.0f} s", attempt.earlier_seconds);
  console::line(fmt::format("Searching {} on {} with {} ({}), seed {}, into {}{}",
                            count_of(static_cast<std::int64_t>(specs), "spec"),
                            count_of(seat.cluster.size(), "rank"), count_of(seat.threads, "thread"),
                            seat.device, attempt.seed, attempt.folder.path().string(), resumed));
}

}  // namespace

FinishedRun fuzz(Cluster& cluster, const Options& options, const Stopwatch& clock) {
  const StopSignals signals;
  std::vector<Instance> instances;
  cluster.together([&] {
    validate(options);
    instances = options.data.empty() ? read_instances(options.inputs) : rows_from_data(options);
  });
  cluster.set_timeout(options.rank_timeout);
  const Station station(cluster, options);
  const Seat seat = station.seat();
  Attempt attempt = begin_attempt(cluster, options, instances,
                                  [&](std::uint64_t seed) { return resolved_job(options, seed); });
  if (cluster.is_root() && !options.quiet) announce(attempt, seat, instances.size());

  const Budget budget(options, attempt, cluster, clock, allocation_seconds_left());
  const std::unique_ptr<Worker> worker = make_fuzz_worker(std::move(instances), options, station.hardware(),
                                                          {attempt.seed, attempt.number, cluster.rank()});
  return {attempt.folder.path(), run_campaign(seat, *worker, attempt, budget, options)};
}

}  // namespace harrow
