#include "search/candidates.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "problem/details.h"
#include "problem/table_rows.h"
#include "search/descent.h"

namespace harrow {

namespace {

/// Every hit then lies nearer than its best.
bool is_on_trial(const Row& row) {
  return row.search().descent && row.search().descent->way() == Descent::Way::kTrials;
}

/// Toward the disjunct that `finding` has met, and from the nearest point of that one's box.
Seed seed_of(const Finding& finding, std::span<const double> point, const Row& row, const char* origin) {
  constexpr std::int64_t kMostLookups = 4096;
  const Domain& domain = *row.domain();
  const Disjuncts& disjuncts = domain.query().disjuncts();
  const std::vector<double> outputs = flatten(finding.outputs);
  Seed seed{.disjunct = RowSearch::kNoDisjunct, .origin = origin};
  if (domain.limits().admit(transform_of(finding))) seed.transform = transform_of(finding);
  std::shared_ptr<const Box> box = domain.hull();
  if (disjuncts.listable() && outputs.size() >= domain.query().spec().outputs) {
    const Disjunct met = disjuncts.nearest({point, outputs});
    for (std::int64_t number = 0; number < std::min(row.search().ranking.size(), kMostLookups); ++number) {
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

bool is_worth_replay(const Row& row, float margin, Random& random) {
  constexpr float kRoundingError = 1e-6F;
  constexpr float kFreeFailures = 32;
  if (is_on_trial(row)) return margin >= 0;
  if (margin < -kRoundingError && !row.query().spec().heeds_labels) return false;
  if (row.missing_findings() == 0) return row.objective.is_deeper(margin);
  if (margin > row.account.best_unconfirmed) return true;
  return margin >= 0 && random.uniform() * static_cast<float>(row.account.tally.unconfirmed) < kFreeFailures;
}

bool wants_nonfinite(Row& row) {
  constexpr std::uint32_t kFreeReplays = 4;
  const std::uint32_t points = ++row.account.nonfinite_points;
  return !row.objective.has_nonfinite() && (points < kFreeReplays || std::has_single_bit(points));
}

bool is_wanted(const Candidate& candidate) {
  const Row& row = *candidate.row;
  if (candidate.nonfinite && row.objective.has_nonfinite()) return false;
  return row.missing_findings() > 0 || is_on_trial(row) || row.objective.is_deeper(candidate.margin);
}

Claim claim_of(const Candidate& candidate, const Domain& domain, const Model& model) {
  return {candidate.point.empty() ? domain.exact_point(*candidate.box, *candidate.position, model.input_types)
                                  : candidate.point,
          candidate.transform, candidate.mutator, candidate.nonfinite};
}

std::optional<Finding> note_examination(const Candidate& candidate, Examination examination) {
  Row& row = *candidate.row;
  Objective& objective = row.objective;
  if (const std::shared_ptr<Descent>& descent = row.search().descent) {
    if (descent->take(std::move(examination))) objective.note_depth(descent->depth());
    return std::nullopt;
  }
  if (objective.has(examination.id)) return std::nullopt;
  std::optional<Finding> finding = std::move(examination.finding);
  const bool is_surplus = row.missing_findings() == 0;
  if (!finding || finding->kind == kNonfinite) {
    if (is_surplus) objective.note_depth(candidate.margin);
    if (!is_surplus && !candidate.nonfinite) {
      row.account.tally.unconfirmed += candidate.margin >= 0 ? 1 : 0;
      row.account.best_unconfirmed = std::max(row.account.best_unconfirmed, candidate.margin);
    }
    if (!finding || is_surplus || objective.has_nonfinite()) return std::nullopt;
    row.account.note_evaluations(0);  // that of its centre
    objective.note_nonfinite();
    return finding;
  }
  const auto findings_for = [&](std::int64_t target) { return objective.findings_for(target); };
  finding->target =
      examination.targets.empty() ? kNoTarget : std::ranges::min(examination.targets, {}, findings_for);
  if (!is_surplus && objective.has_reached(finding->target)) return std::nullopt;

  row.account.note_evaluations(0);
  objective.note_depth(candidate.margin);
  if (is_surplus) {
    finding->kind = kWorst;
    return finding;
  }
  row.note_finding(finding->id, finding->target, finding->epsilon);
  if (objective.is_narrowed() && !row.is_done()) row.precedents = {*finding};
  return finding;
}

std::vector<Candidate> take_precedents(Row& row, const Model& model, const SearchContext& context) {
  constexpr const char* kEarlier = "earlier";
  constexpr size_t kMostStarts = 4;
  std::vector<Candidate> candidates;
  const bool is_new = row.priority.effort.granted == 0 && row.evaluations_since_opened() == 0;
  if (context.earlier_findings && is_new && !row.search().descent) {
    for (const Finding& finding : context.earlier_findings(row.index())) {
      std::vector<double> point = point_on(finding, row.query().spec(), model);
      if (point.size() != row.query().spec().inputs || !all_finite(point)) continue;
      if (row.search().inbox.size() < kMostStarts)
        row.search().inbox.insert(row.search().inbox.begin(), seed_of(finding, point, row, kEarlier));
      candidates.push_back({.row = &row,
                            .margin = MarginFunction::kUnreachable,
                            .mutator = kEarlier,
                            .transform = transform_of(finding),
                            .nonfinite = finding.kind == kNonfinite,
                            .point = std::move(point)});
    }
  }
  for (const Finding& finding : std::exchange(row.precedents, {}))
    row.search().inbox.push_back(seed_of(finding, point_of(finding.inputs), row, "wider"));
  return candidates;
}

}  // namespace harrow
