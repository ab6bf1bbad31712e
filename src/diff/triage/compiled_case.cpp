#include "diff/triage/compiled_case.h"

#include <algorithm>

#include "diff/cases/draft.h"
#include "support/shuffle.h"

namespace harrow::diff {
namespace {

/// For each program; the case's own is the first.
constexpr int kInputs = 16;

/// Anything from one setting to nearly all, in any order.
Settings drawn_settings(const BackendChoice& compiler, Random& random) {
  std::vector<Settings> lists = compiler.settings;
  shuffle(lists, random);
  if (!lists.empty()) lists.resize(1 + random.below(lists.size()));
  Settings settings;
  settings.reserve(lists.size());
  for (const Settings& list : lists) settings.push_back(list[random.below(list.size())]);
  return settings;
}

struct Run {
  /// With the inputs that `verdict` is about: the first with a fault, or else its own.
  Net net;
  Verdict verdict;
};

/// `random` is a copy, so that both programs of a case get the same inputs.
Run compile_and_run(Triage& triage, const Net& net, Settings settings, Random random) {
  BackendSet& backends = triage.backends;
  const std::string& name = backends.choice(0).name;
  Run first{net, backends.judge_alone(0, net, Mode::kOutputs, settings)};
  if (!first.verdict.accepted) return first;
  ++triage.counts[kGraphsCompiled + name];
  ++triage.counts[kInputsRun + name];
  if (!first.verdict.expectation || !first.verdict.faults.empty()) return first;
  settings.emplace_back(kEarlierCall);
  for (int count = 1; count < kInputs && !backends.is_interrupted(); ++count) {
    Run next{with_other_inputs(net, random)};
    next.verdict = backends.judge_alone(0, next.net, Mode::kOutputs, settings);
    triage.counts[kInputsRun + name] += next.verdict.accepted ? 1 : 0;
    // The numbers for inputs outside an operator's domain would mostly show what ONNX leaves open.
    if (!next.verdict.faults.empty() && (next.verdict.is_finite || !next.verdict.faults[0].is_numeric()))
      return next;
  }
  return first;
}

}  // namespace

Outcome examine_compiled(Triage& triage, std::span<const Net> nets, const char* mutator, std::int64_t row) {
  Outcome outcome;
  const auto report = [&](Run& run) {
    triage.report_faults(run.net, Mode::kOutputs, run.verdict, mutator, row);
    outcome.differs = outcome.differs || std::ranges::any_of(run.verdict.faults, &Fault::is_telling);
    outcome.score = std::max(outcome.score, run.verdict.score);
  };
  for (const Net& net : nets) {
    if (triage.backends.is_spared(0, net)) continue;
    const Random inputs(triage.random.bits());
    Run plain = compile_and_run(triage, net, {}, inputs);
    const std::string_view plain_kind = plain.verdict.faults.empty() ? "" : plain.verdict.faults[0].kind;
    report(plain);

    const Settings settings = drawn_settings(triage.backends.choice(0), triage.random);
    if (!plain.verdict.accepted || !plain.verdict.expectation || settings.empty() ||
        triage.backends.is_spared(0, net, settings))
      continue;
    Run tuned = compile_and_run(triage, net, settings, inputs);
    // What the plainest settings do too is no fault of the drawn ones.
    std::erase_if(tuned.verdict.faults, [&](const Fault& fault) { return fault.kind == plain_kind; });
    report(tuned);
  }
  return outcome;
}

}  // namespace harrow::diff
