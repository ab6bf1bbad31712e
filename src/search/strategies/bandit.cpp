#include "search/strategies/bandit.h"

#include <algorithm>

namespace harrow {
namespace {

constexpr int kLessonsPerWeighing = 32;
/// What is left of the past after each weighing.
constexpr float kRetention = 0.99F;
/// The gain that it takes to move an arm from its prior.
constexpr float kDoubt = 0.5F;
constexpr float kLargestFactor = 4;

}  // namespace

Bandit::Bandit(std::initializer_list<float> priors) {
  float total = 0;
  for (const float prior : priors) {
    arms_.at(count_) = {.prior = prior};
    ends_[count_++] = total += prior;
  }
}

void Bandit::learn(int arm, float gain, float cost) {
  arms_[arm].gain += gain;
  arms_[arm].cost += cost;
  if (++unweighed_ == kLessonsPerWeighing) reweigh();
}

void Bandit::learn(std::span<const Tuning::Arm> arms) {
  for (int arm = 0; arm < count_; ++arm) {
    arms_[arm].gain += arms[arm].gain;
    arms_[arm].cost += arms[arm].cost;
    unweighed_ += arms[arm].draws;
  }
  constexpr std::int64_t kMostWeighings = 64;  // so that it keeps half of what it has just learnt
  for (std::int64_t left = std::min(unweighed_ / kLessonsPerWeighing, kMostWeighings); left > 0; --left)
    reweigh();
}

void Bandit::reweigh() {
  unweighed_ = 0;
  float gain = 0;
  float cost = 0;
  for (const Arm& arm : arms_) {
    gain += arm.gain;
    cost += arm.cost;
  }
  float total = 0;
  for (int i = 0; i < count_; ++i) {
    Arm& arm = arms_[i];
    const float factor = (arm.gain + kDoubt) / (gain * arm.cost / cost + kDoubt);
    ends_[i] = total += arm.prior * std::clamp(factor * factor, 1 / kLargestFactor, kLargestFactor);
    constexpr float kNothing = 1e-20F;  // keeps denormals away
    arm.gain = arm.gain < kNothing ? 0 : arm.gain * kRetention;
    arm.cost *= kRetention;
  }
}

}  // namespace harrow
