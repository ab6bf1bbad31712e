#include "search/candidates.h"

#include <algorithm>
#include <functional>

#include "problem/binding.h"
#include "problem/details.h"

namespace harrow {

namespace {

void hand_over(const Candidate& candidate, Finding finding, Oracle::Replay replay, const Oracle& oracle,
               SearchContext& context) {
  Row& row = *candidate.row;
  row.note_evaluations(0);  // that of its centre
  finding.row = row.tally().row;
  finding.outputs = std::move(replay.outputs);
  finding.margin = replay.judgement.margin;
  finding.mutator = candidate.mutator;
  finding.declarations = declarations_of(row.plan().spec());
  finding.details = details_of(*row.domain(), oracle, finding.inputs, candidate.transform, context.options);
  finding.evaluations = row.tally().evaluations;
  context.output.findings.push_back(std::move(finding));
}

void confirm(const Candidate& candidate, const Oracle& oracle, SearchContext& context) {
  Row& row = *candidate.row;
  if (!row.is_open() || row.has_enough() || (candidate.nonfinite && row.has_nonfinite())) return;
  const Domain& domain = *row.domain();
  Finding finding{.inputs = oracle.inputs_at(
                      domain.exact_point(*candidate.box, *candidate.position, oracle.model().input_types))};
  const std::uint64_t id = finding.id = finding_id(row.tally().row, finding.inputs);
  if (row.has_finding(id)) return;
  Oracle::Verdict verdict = oracle.examine(domain, finding.inputs, candidate.transform);
  if (verdict.fault.empty()) {  // even an infinity may meet the spec
    const auto findings_for = [&](std::int64_t target) { return row.findings_for(target); };
    const std::int64_t target = finding.target =
        verdict.targets.empty() ? kNoTarget : std::ranges::min(verdict.targets, {}, findings_for);
    if (findings_for(target) >= context.options.per_spec) return;
    finding.kind = kViolation;
    hand_over(candidate, std::move(finding), std::move(verdict.replay), oracle, context);
    return row.note_finding(id, target);
  }
  if (!candidate.nonfinite) row.note_failed_replay(candidate.margin);
  if (!candidate.nonfinite && !row.wants_nonfinite()) return;
  verdict = oracle.examine_nonfinite(domain, finding.inputs, candidate.transform);
  if (!verdict.fault.empty()) return;
  finding.kind = kNonfinite;
  hand_over(candidate, std::move(finding), std::move(verdict.replay), oracle, context);
  row.note_nonfinite();
}

}  // namespace

void confirm_candidates(std::vector<Candidate> candidates, const Oracle& oracle, SearchContext& context) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::margin);  // the deepest fill the quota
  for (const Candidate& candidate : candidates) confirm(candidate, oracle, context);
}

}  // namespace harrow
