#include "search/priority.h"

#include <algorithm>
#include <cmath>

namespace harrow {
namespace {

/// A gain counts once it has closed this share of the gap.
constexpr float kLeastGain = 0.02F;
/// After this many episodes the judgement counts half.
constexpr float kDoubt = 16;
/// The typical margin is a mean over about this many.
constexpr float kMemory = 256;

}  // namespace

void Priority::note(float margin, int steps) {
  if (!std::isfinite(margin)) return;
  const auto episodes = static_cast<float>(++episodes_);
  steps_ += steps;
  best_ = std::max(best_, margin);
  typical_ += (margin - typical_) / std::min(episodes, kMemory);
  if (milestone_ < 0 && best_ > (1 - kLeastGain) * milestone_) {
    milestone_ = best_;
    steps_at_milestone_ = steps_;
  }

  const float spread = std::max(best_ - typical_, 0.0F);
  const float nearness = best_ >= 0 ? 1 : spread / (spread - best_);
  const auto freshness = static_cast<float>(std::sqrt(std::sqrt(steps_at_milestone_ / steps_)));
  const float promise = std::isfinite(nearness) ? nearness * freshness : 0;
  weight_ = kFloor + (1 - kFloor) * (kDoubt + episodes * promise) / (kDoubt + episodes);
}

}  // namespace harrow
