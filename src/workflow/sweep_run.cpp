#include "workflow/sweep_run.h"

#include <algorithm>

#include "spec/instances.h"
#include "store/merge.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/input_file.h"
#include "support/output_file.h"
#include "support/text.h"
#include "workflow/fuzz_run.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

VariantResult run_variant(Cluster& cluster, const Options& options, std::string title, SweepCounts& counts,
                          Hashes& hashes) {
  VariantResult result{std::move(title), options.out};
  Totals& totals = result.totals;
  const auto fail = [&](std::string fault, int status) {
    result.fault = std::move(fault);
    result.status = std::max(result.status, status);
    ++counts.failed;
  };
  try {
    cluster.together([&] {
      if (!cluster.is_root()) return;
      totals = progress_of(RunFolder(options.out));
      if (totals.state != "finished") return;
      if (const std::string file = changed_input(RunFolder(options.out), hashes); !file.empty()) {
        reject(file,
               "this file has changed since {} was run; restore it, or delete that folder to run it anew",
               options.out.string());
      }
    });
    totals = parse_summary_json(cluster.broadcast(summary_json(totals)));
    if (is_to_do(totals)) {
      totals = fuzz(cluster, options, Stopwatch()).totals;
      result.ran = true;
    }
    ++(result.ran ? counts.ran : totals.state == "running" ? counts.taken : counts.done);
    counts.stopped = totals.state == "stopped";
    result.status = exit_status(totals, options);
    if (totals.errors > 0) {
      reject(options.out.string(),
             "{} could not be searched; see results.csv, and delete the folder to run it anew",
             count_of(totals.errors, "row"));
    }
  } catch (const RankLost&) {
    throw;
  } catch (const InputError& fault) {
    fail(fault.what(), kExitInput);
  } catch (const MachineError& fault) {
    fail(fault.what(), kExitMachine);
  }
  return result;
}

}  // namespace

void check_files(const Sweep& sweep) {
  std::set<fs::path> files;
  for (const Options& run : sweep.runs) {
    if (run.inputs.empty() && run.data.empty())
      reject("harrow sweep", "nothing to search; give the job file an `input`");
    for (const auto* list : {&run.inputs, &run.ensemble, &run.expected})
      files.insert(list->begin(), list->end());
    files.insert({run.model, run.data, run.labels, run.profile, run.classes, run.start_from});
  }
  for (const fs::path& file : files) {
    std::error_code ignored;
    if (!file.empty() && !is_model_list(file.native()) && !fs::exists(locate_input(file), ignored))
      reject(file.string(), "no such file; paths in a job file are relative to it");
  }
}

Totals progress_of(const RunFolder& folder) {
  if (folder.has_writer()) return {.state = "running"};
  if (!folder.holds_run()) return {.state = "new"};
  if (!folder.list_segments().empty() || !fs::exists(folder.summary())) return {.state = "dead"};
  try {
    return parse_summary_json(read_input(folder.summary()));
  } catch (const InputError& fault) {
    console::warning(fmt::format("{}: {}; going by the store, from which `harrow merge` makes it again",
                                 folder.summary().string(), fault.what()));
  }
  const Catalog run = read_run(folder.path());
  return totals_of(run, results_of(run));
}

std::string changed_input(const RunFolder& folder, Hashes& known) {
  const Catalog run = read_run(folder.path());
  for (const auto& [file, hash] : run.hashes) {
    if (!fs::exists(locate_input(file))) continue;  // an earlier place of a file that has moved
    if (!known.contains(file)) known[file] = hash_input(file);
    if (known[file] != hash) return file;
  }
  return "";
}

bool is_to_do(const Totals& progress) {
  return progress.state != "finished" && progress.state != "running";
}

void write_list(const Sweep& sweep) {
  const fs::path out = sweep.folder();
  make_folders(out);
  replace_file(out / "sweep.csv", sweep_csv(sweep));
  std::set<fs::path> others;
  for (const fs::path& entry : fs::directory_iterator(out)) {
    if (RunFolder(entry).holds_run()) others.insert(entry);
  }
  for (const Options& run : sweep.runs) others.erase(run.out);
  if (others.empty()) return;
  console::note(
      fmt::format("{} has {} with other options; sweep.csv lists them again when their sweep is run",
                  out.string(), count_of(std::ssize(others), "run")));
}

SweepCounts run_sweep(Cluster& cluster, const Sweep& sweep, const SweepPart& part,
                      const std::function<void(const VariantResult&)>& report) {
  SweepCounts counts;
  Hashes hashes;
  size_t next = 0;
  for (const Variant& variant : sweep.variants) {
    if (variant.run != next) continue;  // it shares an earlier one's run
    ++next;
    if (!part.has(variant.run)) continue;
    const std::string title = fmt::format("[{}/{}] {}", next, sweep.runs.size(), describe(variant));
    report(run_variant(cluster, sweep.runs[variant.run], title, counts, hashes));
    if (counts.stopped) break;
  }
  return counts;
}

}  // namespace harrow
