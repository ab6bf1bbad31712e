#include <filesystem>
#include <map>

#include "cli/arguments.h"
#include "cli/differences.h"
#include "data/arrays.h"
#include "options/job_file.h"
#include "problem/stored_rows.h"
#include "store/finding_tables.h"
#include "store/merge.h"
#include "store/vnncomp.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/output_file.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

namespace fs = std::filesystem;
using Findings = std::vector<const Finding*>;

Syntax syntax() {
  return {"export",
          {"DIR --to FOLDER [--format vnncomp|png|npy] [--minimized]"},
          "Writes each broken row's counterexample with the largest margin: as ROW.txt, VNN-COMP's result "
          "file, or as\n"
          "ROW.png or ROW.npy. With targets, those two are named ROW-TARGET. Works on a run that is going on "
          "or was killed.\n"
          "For `harrow diff`, it writes a folder for each finding, with a model, tensors and a script.",
          "harrow export runs/a --format vnncomp --to witnesses",
          1,
          1,
          {{"to", "FOLDER", "where to write; made if it is missing"},
           {"format", "vnncomp|png|npy", "the files' format (default vnncomp)"},
           {"minimized", "", "write what `harrow minimize` has made of them, where there is that"}}};
}

std::string stem_of(const Finding& finding) {
  return finding.target == kNoTarget ? std::to_string(finding.row)
                                     : fmt::format("{}-{}", finding.row, finding.target);
}

std::string write_results(const Findings& findings, const fs::path& folder) {
  std::map<std::int64_t, const Finding*> deepest;
  for (const Finding* finding : findings) {
    const Finding*& kept = deepest[finding->row];
    if (kept == nullptr || finding->margin > kept->margin) kept = finding;
  }
  for (const auto& [row, finding] : deepest)
    replace_file(folder / fmt::format("{}.txt", row), vnncomp_result(*finding));
  return count_of(std::ssize(deepest), "result file");
}

std::string write_arrays(const Findings& findings, const fs::path& folder) {
  std::int64_t count = 0;
  for (const Finding* finding : findings) {
    for (const Tensor& input : finding->inputs) {
      const std::string suffix = finding->inputs.size() == 1 ? "" : "-" + input.name;
      replace_file(folder / (stem_of(*finding) + suffix + ".npy"), encode_array(input));
      ++count;
    }
  }
  return count_of(count, "array");
}

std::string write_images(const Findings& findings, StoredRows rows, const fs::path& folder) {
  std::int64_t lost = 0;
  for (const Finding* finding : rows.by_model(findings)) {
    const auto [domain, oracle] = rows.open(finding->row);
    const Levels levels = domain->nearest_levels(flatten(finding->inputs));
    replace_file(folder / (stem_of(*finding) + ".png"), encode_png(levels, domain->frame()));
    lost += oracle->breaks_at(domain->plan().spec(), domain->point_of(levels)) ? 0 : 1;
  }
  if (rows.rules().grid == "none" && !findings.empty()) {
    console::line(fmt::format(
        "warning: these were rounded to 8 bits, which may move them out of their boxes, and {} no longer "
        "give unsafe outputs; search with --grid u8",
        lost));
  }
  return count_of(std::ssize(findings), "image");
}

}  // namespace

int export_command(const Words& words) {
  const std::optional<Arguments> arguments = parse_arguments(syntax(), words);
  if (!arguments) return kExitFinished;
  const std::string format = lowercase(arguments->flag("format", "vnncomp"));
  if (format != "vnncomp" && format != "png" && format != "npy")
    reject("--format", "expected vnncomp, png or npy, found {}", excerpt(format));
  const fs::path folder = arguments->flag("to", "");
  if (folder.empty()) reject("harrow export", "say where to write with --to FOLDER");

  const Contents run = read_run(arguments->operands[0]);
  if (is_differential(run)) {
    fmt::print("Wrote {} to {}\n", count_of(export_differences(run, folder), "finding"), folder.string());
    return kExitFinished;
  }
  Findings findings = deepest_findings(run, kViolation);
  if (arguments->is_on("minimized")) {
    const std::map<std::uint64_t, const Finding*> minimized = minimized_by_parent(run);
    if (minimized.empty() && !findings.empty())
      reject("--minimized", "the run has no such finding; run `harrow minimize` first");
    for (const Finding*& finding : findings) {
      if (minimized.contains(finding->id)) finding = minimized.at(finding->id);
    }
  }
  make_folders(folder);
  std::string written;
  if (format == "png") {
    written = write_images(findings, {run, rules_in(run.run().options, arguments->operands[0])}, folder);
  } else {
    written = format == "npy" ? write_arrays(findings, folder) : write_results(findings, folder);
  }
  fmt::print("Wrote {} to {}\n", written, folder.string());
  return kExitFinished;
}

}  // namespace harrow::cli
