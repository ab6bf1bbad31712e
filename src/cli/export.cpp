#include <filesystem>
#include <map>

#include "cli/arguments.h"
#include "store/merge.h"
#include "store/vnncomp.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/output_file.h"
#include "support/text.h"

namespace harrow::cli {

int export_command(const Words& words) {
  const Syntax syntax{"export",
                      {"DIR --to FOLDER [--format vnncomp]"},
                      "Writes ROW.txt for each broken row: its counterexample with the largest margin, as "
                      "VNN-COMP's result file.\n"
                      "Works on a run that is going on or was killed.",
                      "harrow export runs/a --format vnncomp --to witnesses",
                      1,
                      1,
                      {{"to", "FOLDER", "where to write; made if it is missing"},
                       {"format", "vnncomp", "the files' format"}}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  if (const std::string format = arguments->flag("format", "vnncomp"); format != "vnncomp") {
    reject("--format", "expected vnncomp, found {}", excerpt(format));
  }
  const std::filesystem::path folder = arguments->flag("to", "");
  if (folder.empty()) reject("harrow export", "say where to write with --to FOLDER");

  const Contents run = read_run(arguments->operands[0]);
  std::map<std::int64_t, const Finding*> deepest;
  for (const Finding* finding : in_order(run)) {
    if (finding->kind != kViolation) continue;
    const Finding*& kept = deepest[finding->row];
    if (kept == nullptr || finding->margin > kept->margin) kept = finding;
  }
  make_folders(folder);
  for (const auto& [row, finding] : deepest)
    replace_file(folder / fmt::format("{}.txt", row), vnncomp_result(*finding));
  fmt::print("Wrote {} to {}\n", count_of(std::ssize(deepest), "result file"), folder.string());
  return kExitFinished;
}

}  // namespace harrow::cli
