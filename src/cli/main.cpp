#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include "cli/commands.h"
#include "cli/failures.h"
#include "support/build.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/machine.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view purpose;
  int (*run)(const Words&);
};

constexpr std::array kCommands = {
    Command{"run", "search models and specs for counterexamples", run_command},
    Command{"sweep", "run the variants of a job file, here or as a Slurm array", sweep_command},
    Command{"diff", "test frameworks against each other", diff_command},
    Command{"status", "show a run that is going on, finished or dead", status_command},
    Command{"compare", "compare two runs row by row, as for two releases of a model", compare_command},
    Command{"merge", "build store.h5 and results.csv for a run that was killed", merge_command},
    Command{"export", "write a run's counterexamples as result files, images or arrays", export_command},
    Command{"replay", "check a run's counterexamples again, or any tool's", replay_command},
    Command{"report", "write a run's report, one HTML page", report_command},
    Command{"minimize", "find the smallest perturbations that break a run's rows", minimize_command},
    Command{"transfer", "try a run's counterexamples on other models", transfer_command},
    Command{"diagnose", "group a run's counterexamples, and test their causes", diagnose_command},
    Command{"spec", "write robustness specs for a model and labelled data", spec_command},
    Command{"profile", "save the ranges and the critical neurons of a model", profile_command},
    Command{"coverage", "measure what a test set covers", coverage_command},
    Command{"inspect", "describe a model and a spec", inspect_command},
    Command{"bench", "measure the engines on a model", bench_command},
    Command{"doctor", "check ranks, devices and storage on a cluster", doctor_command},
    Command{"verify", "VNN-LIB's standard command: search one spec, and print the result", verify_command},
    Command{"supports", "VNN-LIB's standard command: list what can be read", supports_command},
};

void print_usage(std::FILE* stream) {
  fmt::print(
      stream,
      "Harrow finds inputs that break a neural network's specification.\n\nUsage: harrow COMMAND ...\n\n");
  for (const Command& command : kCommands) fmt::print(stream, "  {:<10}{}\n", command.name, command.purpose);
  fmt::print(stream,
             "\n`harrow COMMAND --help` describes one; `harrow --version` prints the version.\n"
             "`harrow --json-messages COMMAND ...` writes notices, errors and progress as lines of JSON.\n");
}

int dispatch(Words words) {
  if (!words.empty() && words[0] == "--json-messages") {
    console::use_json();
    words.erase(words.begin());
  }
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_usage(words.empty() ? stderr : stdout);
    return words.empty() ? kExitInput : kExitFinished;
  }
  if (words[0] == "--version" || words[0] == "--name") {
    fmt::print("{}\n", words[0] == "--name" ? "Harrow" : version());
    return kExitFinished;
  }
  const auto* command = std::ranges::find(kCommands, words[0], &Command::name);
  if (command == kCommands.end())
    reject("harrow", "unknown command {}; see `harrow --help`", excerpt(words[0]));
  return command->run({words.begin() + 1, words.end()});
}

}  // namespace
}  // namespace harrow::cli

int main(int argc, char** argv) {
  harrow::keep_freed_memory();
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes is then an error like a full disk, and no crash
  return harrow::cli::reporting_failures([&] { return harrow::cli::dispatch({argv + 1, argv + argc}); });
}
