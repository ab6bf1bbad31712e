#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/campaign_command.h"
#include "cli/failures.h"
#include "cli/summary.h"
#include "cli/sweep_array.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/input_file.h"
#include "support/limits.h"
#include "support/text.h"
#include "workflow/sweep_results.h"
#include "workflow/sweep_run.h"

namespace harrow::cli {
namespace {

namespace fs = std::filesystem;

Syntax sweep_syntax() {
  return {"sweep",
          {"JOB.ini [INPUT...] [options]"},
          "Runs each variant that the job file's [sweep] sections declare, in a folder of its own. It "
          "skips those that\n"
          "have finished, and resumes those that have not. Every option of `harrow run` is taken too, "
          "and then holds\n"
          "for all variants.",
          "harrow sweep scales.ini --slurm --sbatch time=2:00:00",
          0,
          SIZE_MAX,
          {{"job", "FILE", "the job file, in place of the first argument"},
           {"out", "DIR", "holds the runs' folders and sweep.csv (default: runs/JOB)"},
           {"repeats", "N", "run each variant N times, whatever the file says"},
           {"list", "", "only show each variant's state and folder"},
           {"part", "I/N", "take only every Nth run, from the Ith on"},
           {"slurm", "", "submit the runs as a Slurm array"},
           {"tasks", "N", "the array's tasks (default: one for each run, up to 1000)"},
           {"sbatch", "NAME=VALUE", "an option for sbatch, such as partition=gpu; may repeat",
            /*repeats=*/true}}};
}

SweepPart part_of(const Arguments& arguments) {
  const std::string text = arguments.flag("part", "1/1");
  std::vector<double> numbers;
  for (const std::string& word : split(text, '/')) numbers.push_back(parse_number(word).value_or(0));
  const auto counts = [](double number) {
    return number >= 1 && number < 1e9 && number == std::trunc(number);
  };
  if (numbers.size() != 2 || !std::ranges::all_of(numbers, counts) || numbers[0] > numbers[1])
    reject("--part", "expected I/N with I from 1 to N, found {}", excerpt(text));
  return {static_cast<size_t>(numbers[0]) - 1, static_cast<size_t>(numbers[1])};
}

Sweep read_sweep(Arguments arguments) {
  for (const char* name : {"tasks", "sbatch"}) {
    if (arguments.flags.contains(name) && !arguments.is_on("slurm"))
      reject(fmt::format("--{}", name), "it needs --slurm");
  }
  if (arguments.is_on("slurm") && arguments.flags.contains("part"))
    reject("--part", "with --slurm, give --tasks instead");
  std::vector<std::string>& operands = arguments.operands;
  if (!arguments.flags.contains("job")) {
    if (operands.empty()) reject("harrow sweep", "no job file; usage: harrow sweep JOB.ini");
    arguments.flags["job"] = operands.front();
    operands.erase(operands.begin());
  }
  const fs::path job = arguments.flags.extract("job").mapped();
  Options base;
  std::vector<Study> studies = parse_sweep_file(read_input(job), job, base);
  if (const std::optional<std::int64_t> repeats = arguments.count("repeats", limits::kSweepRuns)) {
    if (studies.empty()) studies.emplace_back();
    for (Study& study : studies) study.repeats = repeats;
  }
  base = arguments.overlay(base);
  if (base.out.empty()) base.out = "runs" / job.stem();
  std::set<std::string> pinned;
  for (const auto& [name, value] : arguments.flags) pinned.insert(name);
  if (!operands.empty()) pinned.insert("input");
  return plan_sweep(base, studies, pinned, job.string());
}

/// A finished run is `outdated` once one of its files has changed.
Totals checked_progress(const RunFolder& folder, Hashes& hashes) {
  Totals progress = progress_of(folder);
  if (progress.state == "finished" && !changed_input(folder, hashes).empty()) progress.state = "outdated";
  return progress;
}

void list_variants(const Sweep& sweep, const SweepPart& part) {
  Hashes hashes;
  for (const Variant& variant : sweep.variants) {
    if (!part.has(variant.run)) continue;
    const fs::path& folder = sweep.runs[variant.run].out;
    fmt::print("{:<9}{}  {}\n", checked_progress(RunFolder(folder), hashes).state, folder.string(),
               describe(variant));
  }
}

void submit(const Sweep& sweep, const Arguments& arguments) {
  Hashes hashes;
  std::vector<bool> open;
  open.reserve(sweep.runs.size());
  for (const Options& run : sweep.runs)
    open.push_back(is_to_do(checked_progress(RunFolder(run.out), hashes)));
  const std::int64_t count = std::ranges::count(open, true);
  fmt::print("{} of {} to do.\n", count, count_of(std::ssize(open), "run"));
  if (count > 0) submit_array(arguments, sweep.folder(), open);
}

int run_and_report(Cluster& cluster, const Sweep& sweep, const SweepPart& part) {
  int worst = kExitFinished;
  const SweepCounts counts = run_sweep(cluster, sweep, part, [&](const VariantResult& result) {
    worst = std::max(worst, result.status);
    if (!cluster.is_root()) return;
    if (result.ran) {
      const std::int64_t unsearched = result.totals.rows(status::kUnsearched);
      fmt::print("{}: broke {} of {}{}{}, in {}\n", result.title, result.totals.sat,
                 count_of(result.totals.specs, "spec"),
                 unsearched == 0 ? "" : fmt::format(" ({} not searched)", unsearched),
                 result.totals.state == "finished" ? "" : ", and stopped early", result.folder.string());
      std::fflush(stdout);
    }
    if (!result.fault.empty()) console::error(fmt::format("{}: {}", result.title, result.fault));
  });
  if (!cluster.is_root()) return worst;
  print_table(write_results(sweep));
  fmt::print("Ran {}, and skipped {} that had finished{}. {} lists them.\n", count_of(counts.ran, "variant"),
             counts.done,
             counts.taken == 0 ? "" : fmt::format(" and {} that others are running", counts.taken),
             (sweep.folder() / "sweep.csv").string());
  fmt::print("sweep-results.csv has their totals. For a page: harrow report {}\n",
             shell_word(sweep.folder().string()));
  if (counts.failed > 0) fmt::print("{} had errors.\n", count_of(counts.failed, "variant"));
  if (counts.stopped) fmt::print("Stopped early. The same command carries on.\n");
  return worst;
}

}  // namespace

int sweep_command(const Words& words) {
  outlast_signals();
  return on_all_ranks([&](Cluster& cluster) {
    const std::optional<Arguments> arguments = parse_arguments(sweep_syntax(), words);
    if (!arguments) return kExitFinished;
    Sweep sweep;
    SweepPart part;
    cluster.together([&] {
      sweep = read_sweep(*arguments);
      part = part_of(*arguments);
      if (!cluster.is_root()) return;
      if (arguments->is_on("list")) return list_variants(sweep, part);
      check_files(sweep);
      write_list(sweep);
      if (arguments->is_on("slurm")) submit(sweep, *arguments);
    });
    if (arguments->is_on("list") || arguments->is_on("slurm")) return kExitFinished;
    return run_and_report(cluster, sweep, part);
  });
}

}  // namespace harrow::cli
