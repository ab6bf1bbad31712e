#include "search/goals.h"

#include <algorithm>
#include <bit>

namespace harrow {
namespace {

/// A lane checks at most this many of its spec's disjuncts at once, and about so many comparisons.
constexpr std::int64_t kMostAlternatives = 256;
constexpr std::int64_t kMostComparisons = 1 << 15;
constexpr std::uint64_t kMostGoals = 128;
/// Where each goal has a box of its own, they have at most this many inputs together.
constexpr std::uint64_t kMostInputs = 1 << 15;

std::int64_t alternatives_that_fit(const Domain& domain, std::int64_t most = kMostAlternatives) {
  std::int64_t comparisons = 0;
  for (const Clause* clause : domain.query().disjuncts().at(0))
    comparisons += std::ssize(clause->comparisons);
  return std::clamp<std::int64_t>(kMostComparisons / std::max<std::int64_t>(comparisons, 1), 1, most);
}

Goal goal_of(const Domain& domain, std::span<const std::int64_t> disjuncts) {
  auto margin_function = std::make_shared<MarginFunction>();
  for (const std::int64_t disjunct : disjuncts)
    domain.query().add_alternative(*margin_function, domain.query().disjuncts().at(disjunct), *domain.hull());
  margin_function->disjuncts.assign(disjuncts.begin(), disjuncts.end());
  return {domain.hull(), std::move(margin_function)};
}

std::vector<std::int64_t> open_among(std::int64_t first, std::int64_t count, const DisjunctRanking& ranking) {
  std::vector<std::int64_t> open;
  for (std::int64_t disjunct = first; disjunct < std::min(first + count, ranking.size()); ++disjunct) {
    if (ranking.is_open(disjunct)) open.push_back(disjunct);
  }
  return open;
}

}  // namespace

Goal front_goal(const Domain& domain, const DisjunctRanking& ranking) {
  std::vector<std::int64_t> open = open_among(0, ranking.size(), ranking);
  const std::int64_t count =
      alternatives_that_fit(domain, ranking.is_measured() ? kMostAlternatives : ranking.size());
  if (count < std::ssize(open)) {
    std::ranges::stable_sort(open, std::greater(),
                             [&](std::int64_t disjunct) { return ranking.best(disjunct); });
    open.resize(count);
  }
  return goal_of(domain, open);
}

Goal make_goal(const Domain& domain, const Disjunct& disjunct, const Transform& transform) {
  std::shared_ptr<const Box> box = domain.box(disjunct, transform);
  auto margin_function = std::make_shared<MarginFunction>();
  domain.query().add_alternative(*margin_function, disjunct, *box);
  return {std::move(box), std::move(margin_function)};
}

const Goal& GoalCache::of(const Domain& domain, std::int64_t disjunct) {
  Entry& entry = place_of(domain, disjunct);
  if (!entry.goal.box || entry.key != disjunct)
    fill(entry, disjunct, make_goal(domain, domain.query().disjuncts().at(disjunct)), domain);
  return entry.goal;
}

const Goal& GoalCache::around(const Domain& domain, std::int64_t member, const DisjunctRanking& ranking) {
  if (block_size_ == 0) block_size_ = alternatives_that_fit(domain);
  const std::int64_t block = member / block_size_;
  Entry& entry = place_of(domain, ranking.size() + block);
  if (entry.goal.box && entry.key == ~block) return entry.goal;
  fill(entry, ~block, goal_of(domain, open_among(block * block_size_, block_size_, ranking)), domain);
  return entry.goal;
}

GoalCache::Entry& GoalCache::place_of(const Domain& domain, std::int64_t number) {
  if (entries_.empty()) {
    const Disjuncts& disjuncts = domain.query().disjuncts();
    const std::uint64_t boxes =
        disjuncts.share_one_box() ? kMostGoals : kMostInputs / domain.query().spec().inputs;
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
