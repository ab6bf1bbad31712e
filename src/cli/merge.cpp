#include "store/merge.h"

#include "cli/arguments.h"
#include "cli/differences.h"
#include "cli/summary.h"
#include "support/exit_status.h"

namespace harrow::cli {

int merge_command(const Words& words) {
  const Syntax syntax{
      "merge",
      {"DIR"},
      "Builds store.h5 and the files that sum it up from whatever a run has published. A run that ends by\n"
      "itself does this; one that was killed needs it. The run can still be resumed afterwards.",
      "harrow merge runs/a",
      1,
      1,
      {}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  const RunFolder folder = run_folder(arguments->operands[0]);
  const Descriptor lock = folder.lock();
  const auto [run, totals] = merge_run(folder);
  if (is_differential(run)) {
    print_differences(folder.path(), run, totals);
  } else {
    print_summary(folder.path(), totals);
  }
  return kExitFinished;
}

}  // namespace harrow::cli
