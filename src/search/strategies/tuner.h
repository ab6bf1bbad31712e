#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "search/strategies/bandit.h"
#include "search/strategies/techniques.h"

namespace harrow {

/// The settings of one episode. Sizes are shares of each input's range.
struct EpisodeParameters {
  enum Hyperparameter : std::uint8_t {
    kSeeded,
    kSplit,
    kPacing,
    kLeak,
    kFreshSize,
    kSeededSize,
    kJitter,
    kLength,
    kSoftness,
    kCount
  };

  /// It starts from a seed, with normal noise of `jitter`.
  bool seeded = false;
  float jitter = 0;
  /// How many times its box is halved, which may cut off the basin that most starts drain into.
  int splits = 0;
  /// Each input finds its own step size, instead of all falling along a cosine.
  bool self_paced = false;
  float size = 0;
  int length = 0;
  float leak = 0;
  float softness = 0;

  /// The arm that each hyperparameter drew; -1 for one that had no say.
  using Arms = std::array<std::int8_t, kCount>;
  Arms arms = {-1, -1, -1, -1, -1, -1, -1, -1, -1};
};

/// Draws the parameters of one model's episodes, and learns which pay. Each setting is learned on its own,
/// since there are too few gains to tell their combinations apart.
class Tuner {
 public:
  explicit Tuner(const Techniques& techniques);

  /// `seeded` may leave the start open.
  EpisodeParameters draw(std::optional<bool> seeded, Random& random) const;
  /// The gain is the share of its spec's gap to a margin of 0 that the episode closed.
  void learn(const EpisodeParameters::Arms& arms, float gain, int steps);

 private:
  std::array<Bandit, EpisodeParameters::kCount> bandits_;
};

}  // namespace harrow
