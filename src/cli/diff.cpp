#include "cli/campaign_command.h"
#include "cli/differences.h"
#include "diff/backends/backend.h"
#include "store/merge.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/text.h"
#include "workflow/diff_run.h"

namespace harrow::cli {

int diff_command(const Words& words) {
  if (words.size() == 3 && words[0] == "serve") {  // how a rank starts a back end's process
    diff::serve(words[1], static_cast<int>(parse_number(words[2]).value_or(-1)));
    return kExitFinished;
  }
  const Syntax syntax{
      "diff",
      {"ops [options]", "models [MODEL... | MODEL SPEC... | LIST.csv...] [options]",
       "grads [MODEL...] [options]"},
      "Tests frameworks against each other and a float64 reference: on single operators, on whole graphs, or "
      "on\n"
      "gradients. Graphs are generated, or are mutants of the given models. With a spec, it searches the box "
      "for\n"
      "the input on which two back ends differ most. Each distinct fault is located, shrunk and stored.",
      "mpirun -n 2 --bind-to none harrow diff ops --time 60 --out runs/d",
      0,
      SIZE_MAX};
  const std::string subject = words.empty() ? "" : words[0];
  const bool known = subject == "ops" || subject == "models" || subject == "grads";
  if (!known && !subject.starts_with("--help") && subject != "-h")
    reject("harrow diff", "expected ops, models or grads first; see `harrow diff --help`");
  DiffOptions options;
  const auto run = [&](Cluster& cluster, const Options& common, const Stopwatch& clock) {
    static_cast<Options&>(options) = common;
    return compare_backends(subject, cluster, options, clock);
  };
  return campaign_command(syntax, diff_table(options), {words.begin() + (known ? 1 : 0), words.end()}, run,
                          [](const std::filesystem::path& folder, const Totals& totals) {
                            print_differences(folder, read_run(folder), totals);
                          });
}

}  // namespace harrow::cli
