#include "cli/campaign_command.h"

#include <fmt/format.h>

#include <csignal>

#include "campaign/stop_signals.h"
#include "cli/failures.h"
#include "cli/summary.h"
#include "options/resolve.h"
#include "support/console.h"
#include "support/exit_status.h"
#include "support/json.h"

namespace harrow::cli {

void outlast_signals() {
  // Never undone: a late second signal must not change the exit status.
  [[maybe_unused]] static const auto* const signals = new StopSignals;
  std::signal(SIGPIPE, SIG_IGN);  // a closed log or a dead peer must not end the run before it has saved
}

int campaign_command(Syntax syntax, const std::vector<Option>& table, const Words& words,
                     const std::function<FinishedRun(Cluster&, const Options&, const Stopwatch&)>& run,
                     const std::function<void(const std::filesystem::path&, const Totals&)>& summarize) {
  const Stopwatch clock;
  outlast_signals();
  syntax.flags.push_back({"job", "FILE", "read options and inputs from an INI file"});
  syntax.flags.push_back({"json", "", "print the summary as JSON"});
  return on_all_ranks([&](Cluster& cluster) {
    const std::optional<Arguments> arguments = parse_arguments(syntax, words, table);
    if (!arguments) return kExitFinished;
    Options options;
    cluster.together([&] { options = arguments->resolve(table); });
    const FinishedRun finished = run(cluster, options, clock);
    if (!cluster.is_root()) return exit_status(finished.totals, options);
    arguments->is_on("json") ? print_json(finished.folder, finished.totals, nlohmann::json::object())
                             : summarize(finished.folder, finished.totals);
    if (const std::string failure = gate_failure(finished.totals, options); !failure.empty()) {
      std::fflush(stdout);
      console::error(failure);
    }
    return exit_status(finished.totals, options);
  });
}

}  // namespace harrow::cli
