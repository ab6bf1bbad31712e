#include "search/strategies/tuner.h"

#include <cmath>

#include "stepper/lanes.h"

namespace harrow {
namespace {

/// A hyperparameter's arms divide its range evenly on a logarithmic scale.
struct Range {
  float low;
  float high;

  [[nodiscard]] float draw(int part, int parts, Random& random) const {
    return low * std::exp(std::log(high / low) * (static_cast<float>(part) + random.uniform()) /
                          static_cast<float>(parts));
  }
};

constexpr Range kLeaks{0.01F, 0.6F};
constexpr Range kFreshSizes{0.02F, 1.5F};
constexpr Range kSeededSizes{0.003F, 0.5F};
constexpr Range kJitters{0.003F, 0.5F};
constexpr Range kLengths{8, 256};
constexpr Range kSoftnesses{0.05F, 1.5F};

}  // namespace

Tuner::Tuner(const Techniques& techniques) {
  for (const EpisodeParameters::Hyperparameter hyperparameter :
       {EpisodeParameters::kFreshSize, EpisodeParameters::kSeededSize, EpisodeParameters::kLength})
    bandits_[hyperparameter] = {1, 1, 1, 1};
  for (const EpisodeParameters::Hyperparameter hyperparameter :
       {EpisodeParameters::kJitter, EpisodeParameters::kSoftness})
    bandits_[hyperparameter] = {1, 1, 1};
  // The first arm of each of these is "no".
  bandits_[EpisodeParameters::kSeeded] = {3, 2};
  if (techniques.pacing) bandits_[EpisodeParameters::kPacing] = {1, 1};
  if (techniques.splits) bandits_[EpisodeParameters::kSplit] = {2, 1};
  if (techniques.leaks) bandits_[EpisodeParameters::kLeak] = {2, 1, 1};
}

EpisodeParameters Tuner::draw(std::optional<bool> seeded, Random& random) const {
  EpisodeParameters parameters;
  const auto arm = [&](EpisodeParameters::Hyperparameter hyperparameter) {
    const int drawn = bandits_[hyperparameter].draw(random);
    parameters.arms[hyperparameter] = static_cast<std::int8_t>(drawn);
    return drawn;
  };
  const auto value = [&](EpisodeParameters::Hyperparameter hyperparameter, const Range& range) {
    return range.draw(arm(hyperparameter), bandits_[hyperparameter].arms(), random);
  };
  parameters.seeded = seeded ? *seeded : arm(EpisodeParameters::kSeeded) == 1;
  if (parameters.seeded) parameters.jitter = value(EpisodeParameters::kJitter, kJitters);
  if (!parameters.seeded && arm(EpisodeParameters::kSplit) == 1)
    parameters.splits = 1 + static_cast<int>(random.below(Start::kMostSplits));
  parameters.self_paced = arm(EpisodeParameters::kPacing) == 1;
  parameters.size = parameters.seeded ? value(EpisodeParameters::kSeededSize, kSeededSizes)
                                      : value(EpisodeParameters::kFreshSize, kFreshSizes);
  parameters.length = static_cast<int>(value(EpisodeParameters::kLength, kLengths));
  if (const int part = arm(EpisodeParameters::kLeak); part > 0)
    parameters.leak = kLeaks.draw(part - 1, bandits_[EpisodeParameters::kLeak].arms() - 1, random);
  parameters.softness = value(EpisodeParameters::kSoftness, kSoftnesses);
  return parameters;
}

void Tuner::learn(const EpisodeParameters::Arms& arms, float gain, int steps) {
  for (size_t hyperparameter = 0; hyperparameter < bandits_.size(); ++hyperparameter) {
    if (arms[hyperparameter] >= 0)
      bandits_[hyperparameter].learn(arms[hyperparameter], gain, static_cast<float>(steps));
  }
}

}  // namespace harrow
