#pragma once

#include <memory>
#include <vector>

#include "problem/domain.h"
#include "search/disjunct_ranking.h"

namespace harrow {

/// What a lane aims at: some of a spec's disjuncts, in their box.
struct Goal {
  std::shared_ptr<const Box> box;
  std::shared_ptr<const MarginFunction> margin_function;
};

Goal make_goal(const Domain& domain, const Disjunct& disjunct, const Transform& transform = {});

/// The open disjuncts with the best margins, as alternatives: all that have none yet, or else as many as
/// GoalCache::around() takes. They must share one box.
Goal front_goal(const Domain& domain, const DisjunctRanking& ranking);

/// A row's latest goals. Episodes with one goal then share its values, and a device needs those only once.
/// The disjuncts must be listable.
class GoalCache {
 public:
  const Goal& of(const Domain& domain, std::int64_t disjunct);

  /// Open disjunct `member` and many open ones beside it, as alternatives. They must share one box.
  const Goal& around(const Domain& domain, std::int64_t member, const DisjunctRanking& ranking);

  /// An estimate in bytes.
  [[nodiscard]] size_t memory() const { return memory_; }

 private:
  struct Entry {
    std::int64_t key = 0;
    Goal goal;
    size_t memory = 0;
  };

  Entry& place_of(const Domain& domain, std::int64_t number);
  void fill(Entry& entry, std::int64_t key, Goal goal, const Domain& domain);

  std::vector<Entry> entries_;
  size_t memory_ = 0;
  std::int64_t block_size_ = 0;  // for around()
};

}  // namespace harrow
