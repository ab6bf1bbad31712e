#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "region/box.h"
#include "spec/margin_function.h"
#include "stepper/counter_random.h"
#include "stepper/smoothing.h"
#include "stepper/step_rule.h"
#include "stepper/table.h"

namespace harrow {

/// A hit with less margin than this could vanish in another runtime's last digits.
constexpr float kThinMargin = 1e-4F;

/// A projection onto a ball shrinks all changes by one threshold, which so many bisections find.
constexpr int kProjectionRounds = 16;

/// In place of a number in a Table.
constexpr int kNoEntry = -1;

/// What all lanes do in one call of a stepper. Each step moves by the sign of the momentum, evaluates, and
/// adds the gradient, divided by its magnitude, to the momentum. A pinned input has no gradient. An episode's
/// first step thus evaluates its start.
///
/// In a box with a ball, a step follows the momentum itself, except under L∞. The part of it that
/// does not point out of the box is as long as twice its size times stride_in_ball(). The lane then goes to
/// the nearest point that lies in both the ball and the box.
struct Chunk {
  int steps = 1;
  bool gradients = true;
  /// Only the last step's point can become a lane's best.
  bool last_counts_only = false;
  /// The network may run in bfloat16 or int8; see Pace::has_coarse_steps.
  bool coarse = false;

  // A stepper may save work by these three.
  /// No lane smooths a Kink that is a bend.
  bool sharp_bends = false;
  /// A lane whose margin reaches kThinMargin takes no further step.
  bool ends_at_hits = false;
  /// Its coverage is wanted.
  bool observes = true;

  /// A stepper may then fill Outcome::gains_ahead. The chunk has one step, and the next has the same size.
  bool looks_ahead = false;

  auto operator<=>(const Chunk&) const = default;
};

/// Where an episode begins. Positions stay within [0, 1].
struct Start {
  /// Keeps the radius of a very narrow input finite.
  static constexpr float kLongestRadius = 1e6F;

  enum class Move : std::int32_t {  // NOLINT(performance-enum-size): a Lane is made of 32-bit words
    /// The seed as it is.
    kNone,
    /// Anywhere in the box, with a random share of the inputs on one of their bounds. It needs no seed.
    kScatter,
    /// The seed plus the radius times normal noise.
    kNoise,
    /// The seed plus the radius times a random sign.
    kBoundary,
    /// Uniform within the radius of the seed. The episode stays in there, and its strides are in radii.
    kNearby,
  };

  Move move = Move::kNone;
  int seed = kNoEntry;
  /// An input's radius is `share` of its range, plus `distance`.
  float share = 0;
  float distance = 0;
};

/// For a lane whose box has a ball.
struct BallRule {
  static constexpr float kLeastShare = 1e-9F;

  /// Of the ball's radius, what the lane starts with.
  float share = 1;
  /// Above 0, the lane looks for the nearest hit, as DDN and FMN do. With f = 1 + `tightening` * the step's
  /// size, its radius becomes a hit's distance over f, and grows by f after a miss. In place of its margin, a
  /// hit scores the ball's radius over its distance.
  float tightening = 0;
};

/// The few numbers that describe a lane's episode. A device gets them as they are.
struct Lane {
  int box = kNoEntry;
  int margin_function = kNoEntry;
  Start start;
  StepSchedule schedule;
  StepRule rule;
  /// Without spreads it follows the true gradient.
  int spreads = kNoEntry;
  Annealing annealing;
  /// See MarginView::for_each_climbing_term().
  float blend = 0;
  /// See Criterion::set_of() and kUnobserved.
  int set = 0;
  /// Counters below the number of inputs are the inputs'. These follow them.
  CounterRandom random;
  static constexpr int kFacesCounter = 0;
  static constexpr int kViewsCounter = 1;
  BallRule ball;
};

/// The seam between the scheduler and a stepper.
struct Lanes {
  Lanes(int count, int input_count) : inputs(input_count), all(count), precise(count) {}

  [[nodiscard]] int count() const { return static_cast<int>(all.size()); }

  /// The view through which the network sees a lane's point in a `step` of its episode: a random one half of
  /// the time, and else view 0. In a chunk's last step it is always view 0.
  [[nodiscard]] int view_at(const Lane& lane, int step) const;

  /// Once a table has `spare` more values than the lanes could need, lets go of those that no lane names.
  void trim_tables(size_t spare);

  int inputs;
  std::vector<Lane> all;
  /// By lane: it runs in float32 also in a coarse chunk; see Pace::mixes_precisions.
  std::vector<bool> precise;
  /// The lanes that begin a new episode in this chunk. The others stay as they were.
  std::vector<int> fresh;

  /// All have a ball of one norm, or none has any.
  Table<Box> boxes;
  /// All have a task, or none has any.
  Table<MarginFunction> margin_functions;
  /// Positions.
  Table<std::vector<float>> seeds;
  /// See measure_spreads().
  Table<std::vector<float>> spreads;

  /// [view][input]: the input that the network gets in place of each. Only view 0, which moves nothing, can
  /// give a lane its best margin. Empty for no other views.
  std::vector<int> views;
};

}  // namespace harrow
