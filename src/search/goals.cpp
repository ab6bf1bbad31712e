#include "search/goals.h"

#include <algorithm>
#include <bit>

namespace harrow {
namespace {

/// A lane checks at most this many of its spec's disjuncts at once.
constexpr std::int64_t kMostAlternatives = 256;
constexpr std::uint64_t kMostGoals = 128;
/// Where each goal has a box of its own, they have at most this many inputs together.
constexpr std::uint64_t kMostInputs = 1 << 15;

}  // namespace

Goal make_goal(const Domain& domain, const Disjunct& disjunct, const Transform& transform) {
  std::shared_ptr<const Box> box = domain.box(disjunct, transform);
  auto margin_function = std::make_shared<MarginFunction>();
  domain.plan().add_alternative(*margin_function, disjunct, *box);
  return {std::move(box), std::move(margin_function)};
}

const Goal& GoalCache::of(const Domain& domain, std::int64_t disjunct) {
  Entry& entry = place_of(domain, disjunct);
  if (!entry.goal.box || entry.key != disjunct)
    fill(entry, disjunct, make_goal(domain, domain.plan().disjuncts().at(disjunct)), domain);
  return entry.goal;
}

const Goal& GoalCache::around(const Domain& domain, std::int64_t member, const DisjunctRanking& ranking) {
  const std::int64_t block = member / kMostAlternatives;
  Entry& entry = place_of(domain, ranking.size() + block);
  if (entry.goal.box && entry.key == ~block) return entry.goal;
  auto margin_function = std::make_shared<MarginFunction>();
  const std::int64_t end = std::min((block + 1) * kMostAlternatives, ranking.size());
  for (std::int64_t disjunct = block * kMostAlternatives; disjunct < end; ++disjunct) {
    if (!ranking.is_open(disjunct)) continue;
    domain.plan().add_alternative(*margin_function, domain.plan().disjuncts().at(disjunct), *domain.hull());
    margin_function->disjuncts.push_back(disjunct);
  }
  fill(entry, ~block, {domain.hull(), std::move(margin_function)}, domain);
  return entry.goal;
}

GoalCache::Entry& GoalCache::place_of(const Domain& domain, std::int64_t number) {
  if (entries_.empty()) {
    const Disjuncts& disjuncts = domain.plan().disjuncts();
    const std::uint64_t boxes =
        disjuncts.share_one_box() ? kMostGoals : kMostInputs / domain.plan().spec().inputs;
    entries_.resize(std::bit_ceil(std::min({disjuncts.count() + 1, boxes, kMostGoals})));
    memory_ = entries_.size() * sizeof(Entry);
  }
  return entries_[number & (entries_.size() - 1)];
}

void GoalCache::fill(Entry& entry, std::int64_t key, Goal goal, const Domain& domain) {
  size_t memory = sizeof(MarginFunction) + goal.margin_function->terms.size() * sizeof(MarginFunction::Term);
  if (goal.box != domain.hull()) memory += goal.box->lower.size() * (2 * sizeof(float) + sizeof(Bound));
  memory_ += memory - entry.memory;
  entry = {key, std::move(goal), memory};
}

}  // namespace harrow
