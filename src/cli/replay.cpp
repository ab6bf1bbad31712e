#include <algorithm>
#include <optional>

#include "cli/arguments.h"
#include "fuzz/confirmer.h"
#include "fuzz/library.h"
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
      if (!confirmer_ || model_path_ != instance.onnx_path) {
        confirmer_.reset();
        model_path_ = instance.onnx_path;
        confirmer_.emplace(library_.read_model(model_path_));
      }
      plan_ = library_.read_spec(instance.vnnlib_path);
      const Judgement judgement = confirmer_->replay(*plan_, finding.inputs).judgement;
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
  std::filesystem::path model_path_;
  std::optional<Confirmer> confirmer_;
  std::shared_ptr<const SpecPlan>
      plan_;  // kept, so that the library does not read it again for the next finding
};

}  // namespace

int replay_command(const Words& words) {
  const Syntax syntax{
      "replay",
      {"DIR"},
      "Runs every stored counterexample through ONNX Runtime again, on the files that the run searched, and\n"
      "evaluates its spec with no tolerance. Exits with 0 only if all hold.",
      "harrow replay runs/acasxu",
      1,
      1,
      {}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return kExitFinished;
  const Contents run = read_run(arguments->operands[0]);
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
