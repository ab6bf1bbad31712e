#pragma once

#include <filesystem>

#include "cluster/cluster.h"
#include "options/option_table.h"
#include "store/summary.h"
#include "support/stopwatch.h"

namespace harrow {

struct FinishedRun {
  std::filesystem::path folder;
  Totals totals;
};

/// Why `--fail-below` or `--fail-on-violation` fails the run; empty if neither does. Nothing passes that has
/// not been searched.
std::string gate_failure(const Totals& totals, const Options& options);

int exit_status(const Totals& totals, const Options& options);

/// The text of job.ini.
std::string resolved_job(Options options, std::uint64_t seed, const std::vector<Option>& table);

/// Collective. Puts the layers together for one attempt, whose time `clock` has counted from its start. Every
/// rank returns, or throws, the same; but after RankLost the job must be aborted.
FinishedRun fuzz(Cluster& cluster, const Options& options, const Stopwatch& clock);

}  // namespace harrow
