#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "search/strategies/strategy.h"

namespace harrow {

/// One row's moves without gradients: how a parent becomes the next point to try.
class HillClimb {
 public:
  enum class Move : std::uint8_t {
    kRestart,
    kCorner,
    kCoordinate,
    kBlock,
    kEvolve,
    kSweep,
    kMerge,
    kTransform
  };
  /// These two need no parent, and the last three take the row's best point.
  static bool starts_afresh(Move move) { return move <= Move::kCorner; }
  static bool takes_leader(Move move) { return move >= Move::kSweep; }
  /// Null while the corpus has no point with a margin.
  static const Seed* leader_of(const Row& row);

  /// The kinds of move that a strategy wants beside the others.
  struct Repertoire {
    bool restarts;
    bool sweeps;
  };
  Move draw(const Row& row, Repertoire wanted, Random& random);

  /// Makes `move` on `position`, which lies in the episode's box, and names the episode's mutator. Only free
  /// inputs change. kTransform leaves them all, as transform() has come before the box was made.
  void make(Move move, Episode& episode, std::span<float> position, Random& random);
  static void transform(Move move, Episode& episode, Random& random);

  /// Takes the margin of each episode, and whether that is the row's best.
  void note_margin(const Episode& episode, bool is_best);
  /// Takes the point of an episode that has beaten its Episode::parent. Lanes work side by side, so kMerge
  /// later joins what each has gained.
  void note_gain(const Episode& episode, std::span<const float> position);

 private:
  void sweep(const Episode& episode, std::span<const std::uint32_t> free, std::span<float> position);

  /// The step size of kEvolve grows with a success and shrinks with a failure, so that it rests where a fifth
  /// succeed.
  static constexpr float kFirstSpread = 0.3F;
  float spread_ = kFirstSpread;
  /// The length of the sweep's runs, where the next begins, and whether it has been down to single inputs.
  size_t run_ = 0, next_ = 0;
  bool has_swept_ = false;
  /// Inputs and their positions.
  std::vector<std::pair<std::uint32_t, float>> gains_;
};

/// Those that a move may change.
std::vector<std::uint32_t> free_inputs(const Box& box);

/// Takes one input back to the centre of the box's ball.
void undo_one_change(const Box& box, std::span<float> position, Random& random);

}  // namespace harrow
