#include "problem/confusion.h"

#include <algorithm>
#include <set>

namespace harrow {
namespace {

/// Fewer samples show nothing of their class.
constexpr std::int64_t kFewestOfClass = 4;

}  // namespace

void Confusion::add(std::int64_t label, std::int64_t answer) {
  ++tried_;
  right_ += label == answer ? 1 : 0;
  ++labels_[label];
  ++answers_[answer];
  ++by_label_[label][answer];
}

double Confusion::chance(std::int64_t classes) const {
  std::int64_t commonest = 0;
  double hits = 0;
  for (const auto& [label, count] : labels_) {
    commonest = std::max(commonest, count);
    if (const auto given = answers_.find(label); given != answers_.end())
      hits += static_cast<double>(count * given->second) / static_cast<double>(tried_);
  }
  return tried_ - commonest < kFewestOfClass ? static_cast<double>(tried_) / static_cast<double>(classes)
                                             : hits;
}

double Confusion::skill(std::int64_t classes) const {
  const double hits = chance(classes);
  return tried_ == 0 ? 0 : (static_cast<double>(right_) - hits) / (static_cast<double>(tried_) - hits);
}

std::int64_t Confusion::gain_by_order() const {
  std::set<std::int64_t> taken;
  std::int64_t gain = 0;
  for (const auto& [label, counts] : by_label_) {
    const auto& [usual, count] = *std::ranges::max_element(counts, {}, &Counts::value_type::second);
    if (labels_.at(label) < kFewestOfClass) continue;
    if (!taken.insert(usual).second) return 0;
    if (2 * count > labels_.at(label) && by_label_.contains(usual))
      gain += count - (counts.contains(label) ? counts.at(label) : 0);
  }
  return gain;
}

}  // namespace harrow
