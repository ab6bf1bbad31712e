#include "fuzz/objective.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "fuzz/wiring.h"

namespace harrow {
namespace {

constexpr float kRoundingError = 1e-6F;
/// After this many failed replays, a spec's hits are replayed ever more seldom.
constexpr float kFreeFailures = 32;

bool has_enough(const SpecSearch& spec, const Options& options) {
  return std::ssize(spec.stored) >= options.per_spec;
}

/// The model has run on other points, so failing on this one only rules the point out.
Confirmer::Replay try_replay(const Confirmer& confirmer, const Spec& spec, std::span<const Tensor> inputs) {
  try {
    return confirmer.replay(spec, inputs);
  } catch (const InputError&) {
    return {.judgement = {false, -kInfinity}};
  }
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
    std::vector<Tensor> inputs = confirmer_.inputs_at(*candidate.box, *candidate.position);
    const std::uint64_t id = finding_id(spec.tally.row, inputs);
    if (spec.stored.contains(id)) continue;
    Confirmer::Replay replay = try_replay(confirmer_, spec.plan->spec(), inputs);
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
                        .mutator = candidate.mutator,
                        .declarations = declarations_of(spec.plan->spec())});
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
