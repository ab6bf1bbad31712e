#include "fuzz/objective.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace harrow {
namespace {

constexpr float kRoundingError = 1e-6F;
/// After this many failed replays, a spec's hits are replayed ever more seldom.
constexpr float kFreeFailures = 32;

bool has_enough(const SpecSearch& spec, const Options& options) {
  return std::ssize(spec.stored) >= options.per_spec;
}

}  // namespace

bool Objective::wants(const SpecSearch& spec, float margin, Random& random) const {
  if (margin < -kRoundingError || has_enough(spec, options_)) return false;
  if (margin > spec.best_unconfirmed) return true;
  return margin >= 0 && random.uniform() * static_cast<float>(spec.tally.unconfirmed) < kFreeFailures;
}

void Objective::confirm(std::vector<Finding>& findings) {
  std::vector<Candidate> candidates = std::exchange(waiting_, {});
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::margin);  // the deepest fill the quota
  for (const Candidate& candidate : candidates) {
    SpecSearch& spec = *candidate.spec;
    if (!spec.open() || has_enough(spec, options_)) continue;
    std::vector<Tensor> inputs = confirmer_.inputs_at(spec.plan->spec(), candidate.point);
    const std::uint64_t id = finding_id(spec.tally.row, inputs);
    if (spec.stored.contains(id)) continue;
    Confirmer::Replay replay = confirmer_.replay(*spec.plan, inputs);
    if (!replay.judgement.holds) {
      spec.tally.unconfirmed += candidate.margin >= 0 ? 1 : 0;
      spec.best_unconfirmed = std::max(spec.best_unconfirmed, candidate.margin);
      continue;
    }
    findings.push_back({.id = id,
                        .row = spec.tally.row,
                        .kind = kViolation,
                        .inputs = std::move(inputs),
                        .outputs = std::move(replay.outputs),
                        .margin = replay.judgement.margin,
                        .mutator = candidate.mutator});
    count_finding(spec, id, options_);
  }
}

void count_finding(SpecSearch& spec, std::uint64_t id, const Options& options) {
  spec.stored.insert(id);
  if (options.keep_going || !has_enough(spec, options)) return;
  spec.done = true;
  spec.end();
}

}  // namespace harrow
