#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "plan/techniques.h"
#include "search/strategies/bandit.h"
#include "stepper/smoothing.h"

namespace harrow {

/// The settings of one episode. Sizes are shares of each input's range.
struct EpisodeParameters {
  enum Hyperparameter : std::uint8_t {
    kPacing,
    kMomentum,
    kBlending,
    kFreshSmoothing,
    kSeededSmoothing,
    kFreshSize,
    kSeededSize,
    kJitter,
    kLength,
    kCount
  };

  /// The normal noise on a seed.
  float jitter = 0;
  /// It climbs many disjuncts at once.
  bool blends = false;
  /// Each input finds its own step size, instead of all falling along a cosine.
  bool self_paced = false;
  float size = 0;
  float persistence = 0;
  int length = 0;
  /// Of its first step.
  Temperatures temperatures;

  /// The arm that each hyperparameter drew; -1 for one that had no say.
  using Arms = std::array<std::int8_t, kCount>;
  Arms arms = {-1, -1, -1, -1, -1, -1, -1, -1, -1};
};

/// Draws the parameters of one model's episodes, and learns which pay. Each setting is learned on its own,
/// since there are too few gains to tell their combinations apart.
class Tuner {
 public:
  explicit Tuner(const Techniques& techniques);

  /// For an episode that starts from a seed, or else afresh.
  EpisodeParameters draw(bool seeded, Random& random) const;
  /// The gain is the share of its spec's gap to a margin of 0 that the episode closed.
  void learn(const EpisodeParameters::Arms& arms, float gain, int steps);
  /// What its own episodes have taught it since the last call; and what another rank's have.
  Tuning take_lessons() { return std::exchange(untold_, {}); }
  void learn(const Tuning& tuning);

 private:
  std::array<Bandit, EpisodeParameters::kCount> bandits_;
  /// By hyperparameter and arm.
  Tuning untold_;
};

}  // namespace harrow
