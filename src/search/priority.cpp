#include "search/priority.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace harrow {

float Priority::gap() const {
  if (effort.taken == 0 || best_ >= 0) return 0;
  return first_gap() > 0 ? std::min(-best_ / first_gap(), 1.0F) : 1;
}

void Priority::reweigh(std::span<Priority* const> rivals, const Standings& elsewhere) {
  std::vector<std::pair<float, Priority*>> order;
  order.reserve(rivals.size());
  for (Priority* rival : rivals) {
    rival->weight_ = Standings::kUnrankedWeight;
    if (rival->is_ranked()) order.emplace_back(rival->gap(), rival);
  }
  std::ranges::sort(order);
  for (size_t place = 0, rank = 0; place < order.size(); ++place) {
    if (order[place].first > order[rank].first) rank = place;  // equals share one
    order[place].second->weight_ =
        Standings::weight_at(static_cast<float>(rank) + elsewhere.place_of(order[place].first));
  }
}

}  // namespace harrow
