#include "diff/triage/compiler_pool.h"

#include <algorithm>
#include <utility>

namespace harrow::diff {

CompilerPool::CompilerPool(const DiffPlan& plan, Triage& triage) : triage_(triage) {
  for (size_t backend = 0; backend < triage.backends.size(); ++backend) {
    const BackendChoice& choice = triage.backends.choice(backend);
    if (!choice.is_compiler) continue;
    compilers_.emplace_back(plan, choice, Random(triage.random.bits()), stop_.get_token());
    // So that one that gets nowhere is seen to.
    for (const char* count : {kGraphsCompiled, kInputsRun}) triage.counts[count + choice.name] = 0;
  }
}

size_t CompilerPool::busy() const {
  return std::ranges::count_if(compilers_,
                               [](const Compiler& one) { return one.current || !one.waiting.empty(); });
}

bool CompilerPool::has_case_of(const Tally& tally) const {
  return std::ranges::any_of(compilers_, [&](const Compiler& one) {
    return (one.current && one.current->tally == &tally) || one.waiting.contains(tally.row);
  });
}

void CompilerPool::offer(Case next) {
  const auto shared = std::make_shared<Case>(std::move(next));
  for (Compiler& compiler : compilers_) {
    if (!compiler.current || shared->is_of_box) compiler.waiting[shared->tally->row] = shared;
    start_next(compiler);
  }
}

void CompilerPool::collect(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (Compiler& compiler : compilers_) {
    if (compiler.current && compiler.outcome.wait_until(deadline) == std::future_status::ready)
      take_results(compiler);
    start_next(compiler);
  }
}

void CompilerPool::interrupt() {
  stop_.request_stop();
  for (Compiler& compiler : compilers_) {
    compiler.waiting.clear();
    if (compiler.current) take_results(compiler);
  }
}

void CompilerPool::start_next(Compiler& compiler) {
  if (compiler.current || compiler.waiting.empty()) return;
  const auto next = compiler.waiting.extract(compiler.waiting.begin());
  compiler.triage.known = triage_.known;
  compiler.outcome =
      std::async(std::launch::async, examine_compiled, std::ref(compiler.triage),
                 std::span<const Net>(next.mapped()->nets), next.mapped()->mutator, next.key());
  compiler.current = next.mapped();
}

void CompilerPool::take_results(Compiler& compiler) {
  compiler.outcome.wait();
  for (const auto& [name, count] : std::exchange(compiler.triage.counts, {})) triage_.counts[name] += count;
  for (Finding& finding : std::exchange(compiler.triage.output.findings, {})) {
    if (triage_.known.insert(finding.id).second) triage_.output.findings.push_back(std::move(finding));
  }
  const std::shared_ptr<Case> done = std::exchange(compiler.current, nullptr);
  const Outcome outcome = compiler.outcome.get();
  if (outcome.differs && !std::exchange(done->differs, true))
    triage_.count_difference(done->mutator, *done->tally);
  if (!done->is_of_box) done->tally->best_margin = std::max(done->tally->best_margin, outcome.score);
}

}  // namespace harrow::diff
