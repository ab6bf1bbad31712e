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

constexpr LogRange kFreshSizes{0.15F, 2.5F};
constexpr LogRange kSeededSizes{0.003F, 0.5F};
constexpr LogRange kJitters{0.003F, 0.5F};
constexpr LogRange kLengths{8, 512};
constexpr LogRange kFreshBends{0.7F, 6};
constexpr LogRange kSeededBends{0.005F, 1};
constexpr LogRange kFreshJumps{1, 3};
constexpr LogRange kSeededJumps{0.3F, 1};
constexpr std::array kPersistences = {0.5F, 0.8F};

/// All but its patch is at a peak already, and Rprop soon leaves that alone.
constexpr EpisodeParameters kSplicing{.move = EpisodeParameters::Move::kSplice,
                                      .self_paced = true,
                                      .size = 0.4F,
                                      .persistence = 0.5F,
                                      .length = 24,
                                      .temperatures = kJumpsOnly};
constexpr EpisodeParameters kWidening{.move = EpisodeParameters::Move::kWiden,
                                      .size = 0.6F,
                                      .persistence = 0.5F,
                                      .length = 16,
                                      .temperatures = {1.2F, kJumpsOnly.jumps}};
constexpr EpisodeParameters kApproaching{
    .size = 0.2F, .persistence = 0.5F, .length = 16, .temperatures = {0.4F, kJumpsOnly.jumps}};

}  // namespace

Tuner::Tuner(const Techniques& techniques) : techniques_(techniques) {
  using enum EpisodeParameters::Hyperparameter;
  for (const auto hyperparameter : {kFreshSize, kSeededSize, kLength})
    bandits_[hyperparameter] = {1, 1, 1, 1};
  bandits_[kJitter] = {1, 1, 1};
  bandits_[kMomentum] = {1, 1};
  bandits_[kMove] = {1, techniques.splicing ? 1.3F : 0, techniques.widening ? 1.0F : 0};
  // The first arm of each of these is "no".
  if (techniques.pacing) bandits_[kPacing] = {1, 1};
  if (techniques.blending) bandits_[kBlending] = {2, 1};
  if (techniques.smoothing) {
    bandits_[kFreshSmoothing] = {0.5F, 1, 1, 1};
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

EpisodeParameters Tuner::draw_for_elite(bool may_splice, bool may_widen, Random& random) const {
  using enum EpisodeParameters::Move;
  const auto move = static_cast<EpisodeParameters::Move>(bandits_[EpisodeParameters::kMove].draw(random));
  if (move == kSplice && may_splice) return as_move(kSplicing, move);
  if (move == kWiden && may_widen) return as_move(kWidening, move);
  return as_move(draw(/*seeded=*/true, random), EpisodeParameters::Move::kJitter);
}

EpisodeParameters Tuner::approach() const {
  return as_move(kApproaching, EpisodeParameters::Move::kWiden);
}

/// What they gain counts for `move`.
EpisodeParameters Tuner::as_move(EpisodeParameters parameters, EpisodeParameters::Move move) const {
  parameters.arms[EpisodeParameters::kMove] = static_cast<std::int8_t>(move);
  parameters.self_paced = parameters.self_paced && techniques_.pacing;
  if (!techniques_.smoothing) parameters.temperatures = kJumpsOnly;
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
