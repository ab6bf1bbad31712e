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
    kMove,
    kCount
  };

  /// How it leaves a seed; see search/strategies/elite_moves.h.
  enum class Move : std::uint8_t { kJitter, kSplice, kWiden };
  Move move = Move::kJitter;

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
  Arms arms = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
};

/// Draws the parameters of one model's episodes, and learns which pay. Each setting is learned on its own,
/// since there are too few gains to tell their combinations apart.
class Tuner {
 public:
  explicit Tuner(const Techniques& techniques);

  /// For an episode that starts from a seed, or else afresh.
  EpisodeParameters draw(bool seeded, Random& random) const;
  /// The same for one that starts from an elite, with a move.
  EpisodeParameters draw_for_elite(bool may_splice, bool may_widen, Random& random) const;
  /// For the episode that follows one in a wider box.
  [[nodiscard]] EpisodeParameters approach() const;
  /// The gain is the share of its spec's gap to a margin of 0 that the episode closed.
  void learn(const EpisodeParameters::Arms& arms, float gain, int steps);
  /// What its own episodes have taught it since the last call; and what another rank's have.
  Tuning take_lessons() { return std::exchange(untold_, {}); }
  void learn(const Tuning& tuning);

 private:
  [[nodiscard]] EpisodeParameters as_move(EpisodeParameters parameters, EpisodeParameters::Move move) const;

  Techniques techniques_;
  std::array<Bandit, EpisodeParameters::kCount> bandits_;
  /// By hyperparameter and arm.
  Tuning untold_;
};

}  // namespace harrow
