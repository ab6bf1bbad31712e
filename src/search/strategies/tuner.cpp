#include "search/strategies/tuner.h"

#include <cmath>

namespace harrow {
namespace {

/// A hyperparameter's arms divide its range evenly on a logarithmic scale.
struct LogRange {
  float low;
  float high;

  /// `place` runs from 0 to 1.
  [[nodiscard]] float at(float place) const { return low * std::exp(std::log(high / low) * place); }
};

constexpr LogRange kFreshSizes{0.05F, 2.5F};
constexpr LogRange kSeededSizes{0.003F, 0.5F};
constexpr LogRange kJitters{0.003F, 0.5F};
constexpr LogRange kLengths{8, 512};
constexpr LogRange kFreshBends{0.7F, 6};
constexpr LogRange kSeededBends{0.005F, 1};
constexpr LogRange kFreshJumps{1, 3};
constexpr LogRange kSeededJumps{0.2F, 1};
constexpr std::array kPersistences = {0.5F, 0.8F};

}  // namespace

Tuner::Tuner(const Techniques& techniques) {
  using enum EpisodeParameters::Hyperparameter;
  for (const auto hyperparameter : {kFreshSize, kSeededSize, kLength})
    bandits_[hyperparameter] = {1, 1, 1, 1};
  bandits_[kJitter] = {1, 1, 1};
  bandits_[kMomentum] = {1, 1};
  // The first arm of each of these is "no".
  if (techniques.pacing) bandits_[kPacing] = {1, 1};
  if (techniques.blending) bandits_[kBlending] = {2, 1};
  if (techniques.smoothing) {
    bandits_[kFreshSmoothing] = {1, 1, 1, 1};
    bandits_[kSeededSmoothing] = {1.5F, 1, 1, 1};
  }
}

EpisodeParameters Tuner::draw(bool seeded, Random& random) const {
  using enum EpisodeParameters::Hyperparameter;
  EpisodeParameters parameters;
  const auto arm = [&](EpisodeParameters::Hyperparameter hyperparameter) {
    const int drawn = bandits_[hyperparameter].draw(random);
    parameters.arms[hyperparameter] = static_cast<std::int8_t>(drawn);
    return drawn;
  };
  const auto place = [&](int part, int parts) {
    return (static_cast<float>(part) + random.uniform()) / static_cast<float>(parts);
  };
  const auto value = [&](EpisodeParameters::Hyperparameter hyperparameter, const LogRange& range) {
    return range.at(place(arm(hyperparameter), bandits_[hyperparameter].arms()));
  };
  if (seeded) parameters.jitter = value(kJitter, kJitters);
  parameters.blends = !seeded && arm(kBlending) == 1;
  parameters.self_paced = arm(kPacing) == 1;
  parameters.persistence = kPersistences[parameters.self_paced ? 0 : arm(kMomentum)];
  parameters.size = seeded ? value(kSeededSize, kSeededSizes) : value(kFreshSize, kFreshSizes);
  parameters.length = static_cast<int>(value(kLength, kLengths));
  parameters.temperatures = kJumpsOnly;
  const auto smoothing = seeded ? kSeededSmoothing : kFreshSmoothing;
  if (const int part = arm(smoothing); part > 0) {
    const float heat = place(part - 1, bandits_[smoothing].arms() - 1);
    parameters.temperatures = {(seeded ? kSeededBends : kFreshBends).at(heat),
                               (seeded ? kSeededJumps : kFreshJumps).at(heat)};
  }
  return parameters;
}

void Tuner::learn(const EpisodeParameters::Arms& arms, float gain, int steps) {
  untold_.arms.resize(bandits_.size() * Bandit::kMostArms);
  for (size_t hyperparameter = 0; hyperparameter < bandits_.size(); ++hyperparameter) {
    if (arms[hyperparameter] < 0) continue;
    bandits_[hyperparameter].learn(arms[hyperparameter], gain, static_cast<float>(steps));
    Tuning::Arm& arm = untold_.arms[hyperparameter * Bandit::kMostArms + arms[hyperparameter]];
    arm = {arm.gain + gain, arm.cost + static_cast<float>(steps), arm.draws + 1};
  }
}

void Tuner::learn(const Tuning& tuning) {
  for (size_t hyperparameter = 0; hyperparameter < bandits_.size() && !tuning.arms.empty(); ++hyperparameter)
    bandits_[hyperparameter].learn(std::span(tuning.arms).subspan(hyperparameter * Bandit::kMostArms));
}

}  // namespace harrow
