#include "diff/triage/compiler_pool.h"

#include <algorithm>
#include <utility>

#include "diff/triage/compiled_case.h"

namespace harrow::diff {

CompilerPool::CompilerPool(const DiffOptions& options, Triage& triage) : triage_(triage) {
  for (size_t backend = 0; backend < triage.backends.size(); ++backend) {
    const BackendChoice& choice = triage.backends.choice(backend);
    if (!choice.is_compiler) continue;
    compilers_.emplace_back(options, choice, Random(triage.random.bits()), stop_.get_token());
    // So that one that gets nowhere is seen to.
    for (const char* count : {kGraphsCompiled, kInputsRun}) triage.counts[count + choice.name] = 0;
  }
}

size_t CompilerPool::busy() const {
  return std::ranges::count_if(compilers_, [](const Compiler& one) { return one.differs.valid(); });
}

void CompilerPool::offer(Case next) {
  const auto shared = std::make_shared<Case>(std::move(next));
  for (Compiler& compiler : compilers_) {
    if (compiler.differs.valid()) continue;
    compiler.triage.known = triage_.known;
    compiler.current = shared;
    compiler.differs = std::async(std::launch::async, [&compiler, shared, row = shared->tally->row] {
      bool differs = false;
      for (const Net& net : shared->nets)
        differs |= examine_compiled(compiler.triage, net, shared->mutator, row);
      return differs;
    });
  }
}

void CompilerPool::collect(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (Compiler& compiler : compilers_) {
    if (compiler.differs.valid() && compiler.differs.wait_until(deadline) == std::future_status::ready)
      take_results(compiler);
  }
}

void CompilerPool::interrupt() {
  stop_.request_stop();
  for (Compiler& compiler : compilers_) {
    if (compiler.differs.valid()) take_results(compiler);
  }
}

void CompilerPool::take_results(Compiler& compiler) {
  compiler.differs.wait();
  for (const auto& [name, count] : std::exchange(compiler.triage.counts, {})) triage_.counts[name] += count;
  for (Finding& finding : std::exchange(compiler.triage.output.findings, {})) {
    if (triage_.known.insert(finding.id).second) triage_.output.findings.push_back(std::move(finding));
  }
  Case& done = *compiler.current;
  if (compiler.differs.get() && !std::exchange(done.differs, true))
    triage_.count_difference(done.mutator, *done.tally);
}

}  // namespace harrow::diff
