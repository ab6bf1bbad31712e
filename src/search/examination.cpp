#include "search/examination.h"

#include "problem/details.h"
#include "records/contents.h"

namespace harrow {

Examination examine(const Claim& claim, std::int64_t row, const Domain& domain, const Oracle& oracle,
                    const Plan& plan, const std::function<bool(std::uint64_t id)>& is_known) {
  Finding finding{.inputs = oracle.inputs_at(claim.point)};
  const std::uint64_t id = finding.id = finding_id(row, finding.inputs);
  if (is_known && is_known(id)) return {id};

  Oracle::Verdict verdict = oracle.examine(domain, finding.inputs, claim.transform);
  finding.kind = verdict.fault.empty() ? kViolation : kNonfinite;  // even an infinity may meet the spec
  if (!verdict.fault.empty() && (claim.nonfinite || !all_finite(flatten(verdict.replay.outputs))))
    verdict = oracle.examine_nonfinite(domain, finding.inputs, claim.transform);
  if (!verdict.fault.empty()) return {id};
  finding.row = row;
  finding.mutator = claim.mutator;
  complete(finding, std::move(verdict.replay), domain, oracle, claim.transform, plan);
  return {id, std::move(finding), std::move(verdict.targets)};
}

}  // namespace harrow
