#include "search/objective.h"

#include <algorithm>

#include "records/contents.h"

namespace harrow {

Objective::News Objective::note(std::uint64_t id, std::int64_t target, double epsilon) {
  const bool is_new = findings_.insert(id).second;
  if (is_curve()) {
    const std::vector<double>& radii = plan_.region.radii;
    const double broken = epsilon > 0 ? epsilon : radii.back();
    if (broken > epsilon_) return News::kNone;
    const auto reached = std::ranges::lower_bound(radii, broken);
    if (reached == radii.begin()) return News::kLeastRadius;
    epsilon_ = reached[-1];
    return News::kNarrowed;
  }
  if (target != kNoTarget) {
    findings_by_target_[target] += is_new ? 1 : 0;
    return News::kTarget;
  }
  return !plan_.stop.keep_going && missing({}) == 0 ? News::kQuota : News::kNone;
}

std::int64_t Objective::findings_for(std::int64_t target) const {
  const auto found = findings_by_target_.find(target);
  return found == findings_by_target_.end() ? 0 : found->second;
}

std::int64_t Objective::missing(std::span<const std::int64_t> targets) const {
  if (plan_.stop.shrinking) return 0;
  if (is_curve()) return 1;
  const auto lack = [&](std::int64_t found) { return std::max<std::int64_t>(plan_.stop.quota - found, 0); };
  if (targets.empty()) return lack(std::ssize(findings_));
  std::int64_t sum = 0;
  for (const std::int64_t target : targets) sum += lack(findings_for(target));
  return sum;
}

bool Objective::is_deeper(float margin) const {
  constexpr float kLeastGain = 1e-4F;
  return plan_.stop.keep_going && margin > depth_ * (1 + kLeastGain);
}

}  // namespace harrow
