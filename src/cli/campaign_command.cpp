#include "cli/campaign_command.h"

#include <csignal>

#include "campaign/stop_signals.h"
#include "cli/failures.h"
#include "support/exit_status.h"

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
  for (const Option& option : table) syntax.flags.push_back({option.name, option.placeholder, option.help});
  return on_all_ranks([&](Cluster& cluster) {
    const std::optional<Arguments> arguments = parse_arguments(syntax, words);
    if (!arguments) return kExitFinished;
    Options options;
    cluster.together([&] { options = arguments->resolve(table); });
    const FinishedRun finished = run(cluster, options, clock);
    if (cluster.is_root()) summarize(finished.folder, finished.totals);
    return exit_status(finished.totals, options);
  });
}

}  // namespace harrow::cli
