#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/engine.h"
#include "plan/plan.h"
#include "search/row.h"
#include "search/strategies/tuner.h"
#include "stepper/lanes.h"
#include "stepper/pace.h"
#include "support/thread_pool.h"

namespace harrow {

class Oracle;
class TextEngine;

/// One lane's run from one start towards one disjunct. It lasts whole chunks, and ends early with a hit.
struct Episode {
  /// Null while the lane is idle.
  Row* row = nullptr;
  std::int64_t disjunct = 0;
  /// The disjunct's box, which positions in the corpus refer to. The lane's own box may be a part of it.
  std::shared_ptr<const Box> box;
  /// How it started. A finding records this.
  const char* mutator = "";

  /// It follows gradients, and may count for a first pass.
  bool climbs = false;
  int length = 1;
  int steps_done = 0;
  /// How many more steps a hit with hardly any margin may take to gain some.
  int polish_steps = 0;
  /// A hit does not end it early.
  bool outlasts_hits = false;
  /// Its row has too many disjuncts to list, so aim_at_nearest() gives it its goal.
  bool aims_at_nearest = false;
  /// It has several alternatives. After each chunk, `disjunct` is the one with its best margin.
  bool aims_at_many = false;
  /// It tries another rank's seed for this row, as that is.
  bool imported = false;
  /// Its box is wider than its row's, so its margins and its coverage count for nothing. It lasts its whole
  /// length, and its strategy gets only its last point.
  bool is_outside = false;
  /// The key of its group, if it has one; see LaneDealer.
  std::optional<std::uint64_t> group;
  /// It must run in float32.
  bool precise = false;
  /// Pace::coarse_error, once one has been.
  float error = 0;
  /// Its start is its row's first evaluation; see RowSearch::owes_probe.
  bool probes = false;
  /// The oracle has been shown its next point; see Hunches.
  bool has_hunch = false;
  EpisodeParameters::Arms arms{};
  /// See Seed::lineage.
  std::int64_t lineage = 0;
  /// For a single point that was made from its row's best: that one's position and margin.
  Floats parent;
  float parent_margin = MarginFunction::kUnreachable;
  /// It is that point itself, whose margin has come from a coarse step.
  bool repeats_parent = false;

  /// Of the image; `box` goes with it.
  Transform transform;
  /// See apply_host_limits().
  float reach = 1;

  [[nodiscard]] bool is_probing() const { return row != nullptr && probes && steps_done == 0; }
  /// Whether only float32 can tell which side of 0 its `margin` lies on.
  [[nodiscard]] bool leaves_doubt(float margin) const { return std::abs(margin) < error; }
};

/// The idle lanes of one model, and what a strategy needs to fill them.
struct Refill {
  std::span<const int> idle;
  /// Only the fine batch may have none.
  std::span<Row* const> open;
  std::span<Episode> episodes;
  Lanes& lanes;
  const Pace& pace;
  Engine& engine;
  Random& random;
  ThreadPool& pool;
  /// The rows of which this batch takes up one of the RowSearch::doubts, before all else.
  std::span<Row* const> doubts;
};

/// What a lane has to show after a chunk.
struct LaneReport {
  const Episode& episode;
  float best_margin;
  bool ended;
  bool novel;
  /// Of the last point; see CoverageObservation::distances.
  float distance = 0;
};

/// Of a lane: the position of its best margin, and the one that it evaluated last.
struct WantedPoints {
  bool best = false;
  bool last = false;
};

/// Those positions, in the episode's box. Null where they were not wanted.
struct LanePoints {
  Floats best;
  Floats last;
};

/// A choice of energy and mutators for the one loop, for one model. It never judges a finding.
class Strategy {
 public:
  Strategy() = default;
  Strategy(const Strategy&) = delete;
  Strategy& operator=(const Strategy&) = delete;
  virtual ~Strategy() = default;

  /// What it makes of the stepper's pace. The user's number of lanes goes before its own.
  [[nodiscard]] virtual Pace pace(Pace offered, size_t /*rows*/) const { return offered; }

  /// A row's centre has been evaluated, and its ranking knows the margins there. Returns whether the centre,
  /// if it is a hit, is a candidate as it is.
  virtual bool add_row(Row& row) = 0;

  /// Takes a seed that another rank has found for the same row. Returns whether it fits.
  virtual bool adopt(Row& row, const Seed& seed) { return row.search().receive(seed); }

  /// Null unless it has one.
  virtual Tuner* tuner() { return nullptr; }

  /// Why nothing is left to try in `row`; empty if something is.
  [[nodiscard]] virtual std::string exhaustion(Row& /*row*/) const { return ""; }

  /// Whether its chunks may be coarse, and this row's margins are too fine for that.
  [[nodiscard]] virtual bool needs_float32(const Row& /*row*/, const Pace& /*pace*/) const { return false; }

  /// Starts an episode in every idle lane, and says what the next chunk does. A lane may stay idle only when
  /// there is no row, or nothing left to try.
  virtual Chunk refill(const Refill& refill) = 0;

  /// Takes a lane that has ended or is novel. Points cost a copy from the device, so it asks for few.
  virtual WantedPoints review(const LaneReport& report) = 0;
  /// Takes the points that it asked for, in the same order; other lanes may have been reviewed meanwhile.
  /// Returns the seed that other ranks should have, if there is one.
  virtual std::optional<Seed> keep(const LaneReport& report, const LanePoints& points) = 0;
};

/// Gradient episodes from fresh starts and from each row's best points, tuned to the model as it runs.
/// For an ensemble, it takes even steps with a heavy momentum.
std::unique_ptr<Strategy> make_adaptive_strategy(const Plan& plan);

/// What `adaptive` becomes without gradients: each lane tries one point. `quantization` must outlive it.
std::unique_ptr<Strategy> make_gradient_free_strategy(std::span<const Quantization> quantization);

/// What `adaptive` becomes for trees: each lane searches the leaves that a row can reach. The arguments must
/// outlive it, and the oracle's model must have a forest.
std::unique_ptr<Strategy> make_leaf_strategy(const Oracle& oracle, const Plan& plan);

/// What `adaptive` becomes for texts: each lane tries one edit. `engine` must outlive it.
std::unique_ptr<Strategy> make_editing_strategy(TextEngine& engine);

/// What goes beside `adaptive`, in case its gradients mislead: each lane tries one point near a row's best
/// elite.
std::unique_ptr<Strategy> make_elite_climb_strategy(const StrategyRule& rule);

/// The published batch-fuzzing method.
std::unique_ptr<Strategy> make_paper_strategy(const StrategyRule& rule);

/// CriticalFuzz, DeepHunter or TensorFuzz: each lane tries one mutant of a seed, without gradients. It is
/// `guided` if there is a criterion.
std::unique_ptr<Strategy> make_mutational_strategy(StrategyRule::Kind kind, bool guided);

/// `inner`, for findings that must break every model of `--ensemble`, and so are likelier to break yet
/// others.
std::unique_ptr<Strategy> make_transfer_strategy(std::unique_ptr<Strategy> inner);

/// Episodes that tighten their ball; see Descent. Each row gets so many `evaluations` in each of its lanes.
std::unique_ptr<Strategy> make_descending_strategy(std::int64_t evaluations);

/// `inner`, which has no gradients, at one trial radius after the other; see Descent. Each row gets so many
/// `evaluations`.
std::unique_ptr<Strategy> make_shrinking_strategy(std::unique_ptr<Strategy> inner, std::int64_t evaluations);

/// The one that `plan` asks for. The arguments must outlive it.
std::unique_ptr<Strategy> make_strategy(const Plan& plan, Engine& engine, const Oracle& oracle);

/// Gives the lane's episode, which has its row, disjunct and transform, the goal that goes with those.
void aim(int lane, const Refill& refill);

/// The same with that disjunct and many other open ones as alternatives, where they share a box that no
/// transform has moved.
void aim_around(int lane, const Refill& refill);

/// The same with its front_goal().
void aim_at_front(int lane, const Refill& refill);

/// Begins an episode that aims at many of the row's open disjuncts. Where those have different boxes, it is
/// one of them, drawn at random. The lane's start is left to the caller.
void aim_at_all(Row& row, int lane, const Refill& refill);

/// Aims each of `lanes` at the disjunct that is nearest to being met at its start, with few forward passes.
void aim_at_nearest(std::span<const int> lanes, const Refill& refill);

/// The disjunct of each row that is nearest to being met at its point in `points`, in one forward pass.
std::vector<Disjunct> nearest_disjuncts(std::span<const Row* const> rows, std::span<const float> points,
                                        Engine& engine);

/// How many points the host passes through `engine` at once: at most `lanes`, and few where they are large.
size_t points_per_pass(const Engine& engine, int lanes);

}  // namespace harrow
