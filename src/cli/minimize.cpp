#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "cli/arguments.h"
#include "cli/failures.h"
#include "cli/task_progress.h"
#include "store/merge.h"
#include "support/exit_status.h"
#include "support/text.h"
#include "workflow/minimize_run.h"

namespace harrow::cli {
namespace {

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

void print_gains(const Catalog& run, const std::string& norm) {
  const std::map<std::uint64_t, const FindingEntry*> minimized = run.minimized_by_parent(norm);
  fmt::print("The store has {}.\n", count_of(std::ssize(minimized), "minimized finding"));
  std::vector<double> before;
  std::vector<double> after;
  for (const FindingEntry* entry : run.deepest(kViolation)) {
    const FindingEntry* smallest = minimized.contains(entry->id) ? minimized.at(entry->id) : entry;
    const std::optional<double> first = perturbation_size(run.load(*entry), norm);
    const std::optional<double> last = perturbation_size(run.load(*smallest), norm);
    if (!first || !last) continue;
    before.push_back(*first);
    after.push_back(std::min(*first, *last));
  }
  if (before.empty()) return;
  fmt::print("  median {} of {}: from {:.4g} to {:.4g}\n", norm, count_of(std::ssize(before), "finding"),
             median_of(before), median_of(after));
}

}  // namespace

int minimize_command(const Words& words) {
  const Syntax syntax{
      "minimize",
      {"DIR [options]"},
      "Looks for the smallest perturbation that breaks each broken row, and each of its targets. The results "
      "are added\n"
      "to the store and to findings.csv; `harrow export --minimized` writes them.",
      "harrow minimize runs/a --norm l2",
      1,
      1,
      TaskProgress::flags(
          {{"norm", "linf|l2|l1|l0", "how a perturbation is measured (default: as in the run)"},
           {"spec-evaluations", "N", "evaluations for each finding (default 1000)"}})};
  const StopSignals signals;  // a second one must not cut the merge short
  return on_all_ranks([&](Cluster& cluster) {
    const std::optional<Arguments> arguments = parse_arguments(syntax, words);
    if (!arguments) return kExitFinished;
    Options options;
    arguments->apply_to(options);
    options.quiet = options.quiet || !cluster.is_root();
    const RunFolder folder = run_folder(arguments->operands[0]);
    const auto [norm, left] = [&] {
      TaskProgress progress(options);
      return minimize_run(cluster, folder, arguments->flags.contains("norm") ? options.norm : "", options,
                          [&](const std::string& state) { return progress.go_on(state); });
    }();
    if (cluster.is_root()) {
      print_gains(read_run(folder.path()), norm);
      if (left > 0)
        fmt::print("Stopped early, with {} left. The same command carries on.\n", count_of(left, "finding"));
    }
    return left > 0 && StopSignals::received() ? kExitResumable : kExitFinished;
  });
}

}  // namespace harrow::cli
