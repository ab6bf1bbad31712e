#pragma once

#include <functional>

#include "cli/arguments.h"
#include "workflow/fuzz_run.h"

namespace harrow::cli {

/// From now on, a signal only asks the process to save and stop.
void outlast_signals();

/// What `harrow run` and `harrow diff` share. The command takes `--job`, `--json` and the options of `table`,
/// and runs on all ranks of the launch; rank 0 then calls `summarize`. Returns the exit status.
int campaign_command(Syntax syntax, const std::vector<Option>& table, const Words& words,
                     const std::function<FinishedRun(Cluster&, const Options&, const Stopwatch&)>& run,
                     const std::function<void(const std::filesystem::path&, const Totals&)>& summarize);

}  // namespace harrow::cli
