#include "search/candidates.h"

#include <algorithm>
#include <functional>

#include "problem/details.h"

namespace harrow {

namespace {

void hand_over(const Candidate& candidate, Finding finding, Oracle::Replay replay, const Oracle& oracle,
               SearchContext& context) {
  Row& row = *candidate.row;
  row.note_evaluations(0);  // that of its centre
  finding.row = row.tally().row;
  finding.mutator = candidate.mutator;
  complete(finding, std::move(replay), *row.domain(), oracle, candidate.transform, context.options);
  finding.evaluations = row.tally().evaluations;
  context.output.findings.push_back(std::move(finding));
}

void confirm(const Candidate& candidate, const Oracle& oracle, SearchContext& context) {
  Row& row = *candidate.row;
  if (!row.is_open() || (candidate.nonfinite && row.has_nonfinite())) return;
  const bool is_surplus = row.has_enough();
  if (is_surplus && !row.is_deeper(candidate.margin)) return;
  const Domain& domain = *row.domain();
  Finding finding{.inputs = oracle.inputs_at(candidate.point.empty()
                                                 ? domain.exact_point(*candidate.box, *candidate.position,
                                                                      oracle.model().input_types)
                                                 : candidate.point)};
  const std::uint64_t id = finding.id = finding_id(row.tally().row, finding.inputs);
  if (row.has_finding(id)) return;
  Oracle::Verdict verdict = oracle.examine(domain, finding.inputs, candidate.transform);
  if (verdict.fault.empty()) {  // even an infinity may meet the spec
    const auto findings_for = [&](std::int64_t target) { return row.findings_for(target); };
    const std::int64_t target = finding.target =
        verdict.targets.empty() ? kNoTarget : std::ranges::min(verdict.targets, {}, findings_for);
    if (!is_surplus && findings_for(target) >= context.options.per_spec) return;
    finding.kind = is_surplus ? kWorst : kViolation;
    row.note_depth(candidate.margin);
    hand_over(candidate, std::move(finding), std::move(verdict.replay), oracle, context);
    if (is_surplus) return;
    const Finding& stored = context.output.findings.back();
    row.note_finding(id, target, stored.epsilon);
    if (row.is_narrowed() && !row.is_done()) row.precedents() = {stored};
    return;
  }
  if (is_surplus) return row.note_depth(candidate.margin);
  if (!candidate.nonfinite) row.note_failed_replay(candidate.margin);
  if (!candidate.nonfinite && !row.wants_nonfinite()) return;
  verdict = oracle.examine_nonfinite(domain, finding.inputs, candidate.transform);
  if (!verdict.fault.empty()) return;
  finding.kind = kNonfinite;
  hand_over(candidate, std::move(finding), std::move(verdict.replay), oracle, context);
  row.note_nonfinite();
}

/// Toward the disjunct that `finding` has met, and from the nearest point of that one's box.
Seed seed_of(const Finding& finding, const Row& row, const char* origin) {
  constexpr std::int64_t kMostLookups = 4096;
  const Domain& domain = *row.domain();
  const Disjuncts& disjuncts = domain.plan().disjuncts();
  const std::vector<double> point = flatten(finding.inputs);
  const std::vector<double> outputs = flatten(finding.outputs);
  Seed seed{.disjunct = Row::kNoDisjunct, .origin = origin};
  if (domain.limits().admit(transform_of(finding))) seed.transform = transform_of(finding);
  std::shared_ptr<const Box> box = domain.hull();
  if (disjuncts.listable() && outputs.size() >= domain.plan().spec().outputs) {
    const Disjunct met = disjuncts.nearest({point, outputs});
    for (std::int64_t number = 0; number < std::min(row.ranking().size(), kMostLookups); ++number) {
      if (disjuncts.at(number) == met) seed.disjunct = number;
    }
    box = domain.box(met, seed.transform);
  }
  std::vector<float> position(point.size());
  for (size_t i = 0; i < point.size(); ++i)
    position[i] =
        box->constraints.is_dependent(i) ? 0.5F : position_of(point[i], box->lower[i], box->upper[i]);
  seed.position = share(std::move(position));
  return seed;
}

}  // namespace

void confirm_candidates(std::vector<Candidate> candidates, const Oracle& oracle, SearchContext& context) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::margin);  // the deepest fill the quota
  for (const Candidate& candidate : candidates) confirm(candidate, oracle, context);
}

void try_precedents(Row& row, const Oracle& oracle, SearchContext& context) {
  constexpr const char* kEarlier = "earlier";
  constexpr size_t kMostStarts = 4;
  const bool is_new = row.priority().effort.granted == 0 && row.evaluations_since_opened() == 0;
  if (context.earlier_findings && is_new) {
    for (const Finding& finding : context.earlier_findings(row.index())) {
      std::vector<double> point = flatten(finding.inputs);
      if (!row.is_open() || point.size() != row.plan().spec().inputs || !all_finite(point)) continue;
      if (row.inbox().size() < kMostStarts)
        row.inbox().insert(row.inbox().begin(), seed_of(finding, row, kEarlier));
      confirm({.row = &row,
               .margin = MarginFunction::kUnreachable,
               .mutator = kEarlier,
               .transform = transform_of(finding),
               .nonfinite = finding.kind == kNonfinite,
               .point = std::move(point)},
              oracle, context);
    }
  }
  if (!row.is_open()) return;
  for (const Finding& finding : std::exchange(row.precedents(), {}))
    row.inbox().push_back(seed_of(finding, row, "wider"));
}

}  // namespace harrow
