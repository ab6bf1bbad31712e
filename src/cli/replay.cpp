#include <algorithm>
#include <optional>

#include "cli/arguments.h"
#include "fuzz/confirmer.h"
#include "fuzz/library.h"
#include "fuzz/wiring.h"
#include "store/merge.h"
#include "support/console.h"
#include "support/error.h"
#include "support/exit_status.h"
#include "support/text.h"

namespace harrow::cli {
namespace {

/// Replays findings on the files that the run searched, holding one model at a time.
class Checker {
 public:
  explicit Checker(const Contents& run) : instances_(run.run().instances), library_(run.hashes) {}

  /// Why the finding does not stand; empty if it does.
  std::string fault_of(const Finding& finding) {
    const Instance& instance = instances_[finding.row - 1];
    try {
      plan_ = library_.spec_of(instance);
      if (std::string use = instance.onnx_path.native() + '\n' + wiring_of(plan_->spec());
          !confirmer_ || use != use_) {
        confirmer_.reset();
        use_ = std::move(use);
        confirmer_.emplace(library_.read_model(instance.models(), plan_->spec()));
      }
      const Judgement judgement = confirmer_->replay(plan_->spec(), finding.inputs).judgement;
      return judgement.holds
                 ? ""
                 : fmt::format("it does not meet {} (margin {:.6g})", instance.vnnlib, judgement.margin);
    } catch (const InputError& error) {
      return error.what();
    }
  }

 private:
  const std::vector<Instance>& instances_;
  Library library_;
  std::string use_;  // the confirmer's files and wiring
  std::optional<Confirmer> confirmer_;
  std::shared_ptr<const SpecPlan>
      plan_;  // kept, so that the library does not read it again for the next finding
};

}  // namespace

int replay_command(const Words& words) {
  const Syntax syntax{
      "replay",
      {"DIR", "MODEL SPEC WITNESS"},
      "Runs every stored counterexample through ONNX Runtime again, on the files that the run searched, and\n"
      "evaluates its spec with no tolerance. Exits with 0 only if all hold.\n"
      "With three files, it judges any tool's result file in the same way, and says which assertions fail.",
      "harrow replay runs/a",
      1,
      3,
      {}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  const Words& operands = arguments->operands;
  if (operands.size() == 2) reject("harrow replay", "give a run's folder, or a model, a spec and a witness");
  if (operands.size() == 3) return replay_witness(operands[0], operands[1], operands[2]);
  const Contents run = read_run(operands[0]);
  std::vector<const Finding*> violations = in_order(run);
  std::erase_if(violations, [](const Finding* finding) { return finding->kind != kViolation; });
  std::ranges::stable_sort(violations, {}, [&](const Finding* f) -> const auto& {
    return run.run().instances[f->row - 1].onnx_path;
  });

  Checker checker(run);
  std::int64_t failed = 0;
  for (const Finding* finding : violations) {
    const std::string fault = checker.fault_of(*finding);
    if (fault.empty()) continue;
    ++failed;
    console::line(fmt::format("row {}, finding {}: {}", finding->row, finding->id, fault));
  }
  fmt::print("{} of {} hold\n", std::ssize(violations) - failed,
             count_of(std::ssize(violations), "counterexample"));
  return failed == 0 ? kExitFinished : kExitViolation;
}

}  // namespace harrow::cli
