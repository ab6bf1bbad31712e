#include <algorithm>
#include <optional>

#include "cli/arguments.h"
#include "options/job_file.h"
#include "problem/details.h"
#include "problem/stored_rows.h"
#include "store/merge.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/text.h"
#include "workflow/diff_run.h"

namespace harrow::cli {
namespace {

/// Why the finding does not stand; empty if it does.
std::string fault_of(const Finding& finding, StoredRows& rows) {
  if (finding.kind == kDamaged) return "its stored tensors are damaged";
  try {
    const auto [domain, oracle] = rows.open(finding.row, finding.epsilon);
    if (finding.kind == kNonfinite)
      return oracle->examine_nonfinite(*domain, finding.inputs, transform_of(finding)).fault;
    const Oracle::Verdict verdict = oracle->examine(*domain, finding.inputs, transform_of(finding));
    const bool astray = verdict.fault.empty() && finding.target != kNoTarget &&
                        std::ranges::count(verdict.targets, finding.target) == 0;
    return astray ? fmt::format("it does not reach its target {}", finding.target) : verdict.fault;
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace

int replay_command(const Words& words) {
  const Syntax syntax{
      "replay",
      {"DIR", "MODEL SPEC WITNESS"},
      "Runs every stored counterexample through ONNX Runtime again, on the files that the run searched, and\n"
      "evaluates its spec, and the run's norm, transforms, grid and quality limits, with no tolerance. Exits "
      "with "
      "0 only if "
      "all hold.\n"
      "With three files, it judges any tool's result file in the same way, and says which assertions fail.",
      "harrow replay runs/a",
      1,
      3};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  const Words& operands = arguments->operands;
  if (operands.size() == 2) reject("harrow replay", "give a run's folder, or a model, a spec and a witness");
  if (operands.size() == 3) {
    Options options;
    arguments->apply_to(options);
    return replay_witness(operands[0], operands[1], operands[2], options);
  }
  if (!arguments->flags.empty())
    reject("harrow replay", "a run is replayed with its own options, so --{} goes only with three files",
           arguments->flags.begin()->first);
  const Catalog run = read_run(operands[0]);
  if (is_differential(run)) {
    const auto [gone, count] = replay_faults(run, operands[0]);
    for (const std::string& line : gone) console::error(line);
    fmt::print("{} of {} hold\n", count - std::ssize(gone), count_of(count, "fault"));
    return gone.empty() ? kExitFinished : kExitViolation;
  }
  FindingEntries violations = run.lost();
  for (const FindingEntry& finding : run.findings) {
    if (finding.kind != kDamaged) violations.push_back(&finding);
  }
  StoredRows rows(run, operands[0], plan_in(run.run().options, operands[0]));
  std::int64_t failed = 0;
  for (const FindingEntry* finding : rows.by_model(violations)) {
    const std::string fault = fault_of(run.load(*finding), rows);
    if (fault.empty()) continue;
    ++failed;
    console::error(fmt::format("row {}, finding {}: {}", finding->row, finding->id, fault));
  }
  fmt::print("{} of {} hold\n", std::ssize(violations) - failed,
             count_of(std::ssize(violations), "counterexample"));
  return failed == 0 ? kExitFinished : kExitViolation;
}

}  // namespace harrow::cli
