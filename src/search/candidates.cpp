#include "search/candidates.h"

#include <algorithm>
#include <functional>

#include "problem/details.h"
#include "problem/table_rows.h"

namespace harrow {

namespace {

/// Toward the disjunct that `finding` has met, and from the nearest point of that one's box.
Seed seed_of(const Finding& finding, std::span<const double> point, const Row& row, const char* origin) {
  constexpr std::int64_t kMostLookups = 4096;
  const Domain& domain = *row.domain();
  const Disjuncts& disjuncts = domain.plan().disjuncts();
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

bool is_wanted(const Candidate& candidate) {
  const Row& row = *candidate.row;
  if (candidate.nonfinite && row.has_nonfinite()) return false;
  return !row.has_enough() || row.is_deeper(candidate.margin);
}

Examination examine(const Candidate& candidate, std::int64_t row, const Domain& domain, const Oracle& oracle,
                    const Options& options, const std::function<bool(std::uint64_t id)>& is_known) {
  Finding finding{.inputs = oracle.inputs_at(candidate.point.empty()
                                                 ? domain.exact_point(*candidate.box, *candidate.position,
                                                                      oracle.model().input_types)
                                                 : candidate.point)};
  const std::uint64_t id = finding.id = finding_id(row, finding.inputs);
  if (is_known(id)) return {id};
  Oracle::Verdict verdict = oracle.examine(domain, finding.inputs, candidate.transform);
  finding.kind = verdict.fault.empty() ? kViolation : kNonfinite;  // even an infinity may meet the spec
  if (!verdict.fault.empty() && (candidate.nonfinite || !all_finite(flatten(verdict.replay.outputs))))
    verdict = oracle.examine_nonfinite(domain, finding.inputs, candidate.transform);
  if (!verdict.fault.empty()) return {id};
  finding.row = row;
  finding.mutator = candidate.mutator;
  complete(finding, std::move(verdict.replay), domain, oracle, candidate.transform, options);
  return {id, std::move(finding), std::move(verdict.targets)};
}

std::optional<Finding> note_examination(const Candidate& candidate, Examination examination,
                                        const Options& options) {
  Row& row = *candidate.row;
  if (row.has_finding(examination.id)) return std::nullopt;
  std::optional<Finding> finding = std::move(examination.finding);
  const bool is_surplus = row.has_enough();
  if (!finding || finding->kind == kNonfinite) {
    if (is_surplus) row.note_depth(candidate.margin);
    if (!is_surplus && !candidate.nonfinite) row.note_failed_replay(candidate.margin);
    if (!finding || is_surplus || row.has_nonfinite()) return std::nullopt;
    row.note_evaluations(0);  // that of its centre
    row.note_nonfinite();
    return finding;
  }
  const auto findings_for = [&](std::int64_t target) { return row.findings_for(target); };
  finding->target =
      examination.targets.empty() ? kNoTarget : std::ranges::min(examination.targets, {}, findings_for);
  if (!is_surplus && findings_for(finding->target) >= options.per_spec) return std::nullopt;
  row.note_evaluations(0);
  row.note_depth(candidate.margin);
  if (is_surplus) {
    finding->kind = kWorst;
    return finding;
  }
  row.note_finding(finding->id, finding->target, finding->epsilon);
  if (row.is_narrowed() && !row.is_done()) row.precedents() = {*finding};
  return finding;
}

std::vector<Candidate> take_precedents(Row& row, const Model& model, const SearchContext& context) {
  constexpr const char* kEarlier = "earlier";
  constexpr size_t kMostStarts = 4;
  std::vector<Candidate> candidates;
  const bool is_new = row.priority().effort.granted == 0 && row.evaluations_since_opened() == 0;
  if (context.earlier_findings && is_new) {
    for (const Finding& finding : context.earlier_findings(row.index())) {
      std::vector<double> point = point_on(finding, row.plan().spec(), model);
      if (point.size() != row.plan().spec().inputs || !all_finite(point)) continue;
      if (row.inbox().size() < kMostStarts)
        row.inbox().insert(row.inbox().begin(), seed_of(finding, point, row, kEarlier));
      candidates.push_back({.row = &row,
                            .margin = MarginFunction::kUnreachable,
                            .mutator = kEarlier,
                            .transform = transform_of(finding),
                            .nonfinite = finding.kind == kNonfinite,
                            .point = std::move(point)});
    }
  }
  for (const Finding& finding : std::exchange(row.precedents(), {}))
    row.inbox().push_back(seed_of(finding, flatten(finding.inputs), row, "wider"));
  return candidates;
}

}  // namespace harrow
