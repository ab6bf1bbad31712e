#include "search/candidates.h"

#include <algorithm>
#include <functional>

#include "problem/binding.h"
#include "problem/details.h"

namespace harrow {

void confirm_candidates(std::vector<Candidate> candidates, const Oracle& oracle, SearchContext& context) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::margin);  // the deepest fill the quota
  for (const Candidate& candidate : candidates) {
    Row& row = *candidate.row;
    if (!row.is_open() || row.has_enough()) continue;
    const Domain& domain = *row.domain();
    std::vector<Tensor> inputs =
        oracle.inputs_at(domain.exact_point(*candidate.box, *candidate.position, oracle.model().input_types));
    const std::uint64_t id = finding_id(row.tally().row, inputs);
    if (row.has_finding(id)) continue;
    Oracle::Verdict verdict = oracle.examine(domain, inputs, candidate.transform);
    if (!verdict.fault.empty()) {
      row.note_failed_replay(candidate.margin);
      continue;
    }
    const auto findings_for = [&](std::int64_t target) { return row.findings_for(target); };
    const std::int64_t target =
        verdict.targets.empty() ? kNoTarget : std::ranges::min(verdict.targets, {}, findings_for);
    if (findings_for(target) >= context.options.per_spec) continue;
    std::vector<Tensor> details = details_of(domain, oracle, inputs, candidate.transform, context.options);
    context.output.findings.push_back({.id = id,
                                       .row = row.tally().row,
                                       .kind = kViolation,
                                       .inputs = std::move(inputs),
                                       .outputs = std::move(verdict.replay.outputs),
                                       .margin = verdict.replay.judgement.margin,
                                       .mutator = candidate.mutator,
                                       .declarations = declarations_of(row.plan().spec()),
                                       .target = target,
                                       .details = std::move(details)});
    row.note_finding(id, target);
  }
}

}  // namespace harrow
