#include "search/disjunct_ranking.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "spec/margin_function.h"

namespace harrow {

DisjunctRanking::DisjunctRanking(size_t disjuncts, size_t turn)
    : margins_(disjuncts, MarginFunction::kUnreachable),
      retired_(disjuncts, false),
      order_(disjuncts),
      unmeasured_(disjuncts),
      turn_(turn),
      draws_since_sort_(disjuncts) {
  std::iota(order_.begin(), order_.end(), 0);
}

void DisjunctRanking::record(std::int64_t disjunct, float margin) {
  float& best = margins_[disjunct];
  if (margin <= best) return;
  if (best == MarginFunction::kUnreachable) --unmeasured_;
  best = margin;
  changed_ = true;
}

bool DisjunctRanking::set_retired(std::int64_t disjunct, bool is_retired) {
  if (retired_[disjunct] == is_retired) return false;
  retired_[disjunct] = is_retired;
  changed_ = true;
  return true;
}

std::int64_t DisjunctRanking::draw(Random& random) {
  while (true) {
    if (const std::int64_t disjunct = draw_any(random); is_open(disjunct)) return disjunct;
  }
}

std::int64_t DisjunctRanking::draw_any(Random& random) {
  const size_t count = margins_.size();
  if (count == 1) return 0;
  if (unmeasured_ == count || random.chance(unmeasured_ > 0 ? 0.5F : 0.1F))
    return static_cast<std::int64_t>(turn_++ % count);
  // Sorting seldom keeps a draw's cost flat, however many disjuncts there are.
  constexpr size_t kDisjunctsPerDraw = 16;
  if (++draws_since_sort_ * kDisjunctsPerDraw >= count && changed_) {
    std::ranges::stable_sort(order_, std::greater(), [&](std::int32_t disjunct) {
      return std::pair(is_open(disjunct), margins_[disjunct]);
    });
    draws_since_sort_ = 0;
    changed_ = false;
  }
  while (true) {  // place r or worse comes with probability 1 / (2r - 1)
    const auto place = static_cast<size_t>(std::lround(0.5F / (1 - random.uniform())));
    if (place <= count) return order_[place - 1];
  }
}

}  // namespace harrow
