#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/engine.h"
#include "harrow/options.h"
#include "search/row.h"
#include "search/strategies/techniques.h"
#include "stepper/lanes.h"
#include "support/thread_pool.h"

namespace harrow {

/// One lane's run from one start towards one disjunct. It lasts whole chunks, and ends early with a hit.
struct Episode {
  /// Null while the lane is idle.
  Row* row = nullptr;
  std::int64_t disjunct = 0;
  /// The disjunct's box, which positions in the corpus refer to. The lane's own box may be a part of it.
  std::shared_ptr<const Box> box;
  /// How it started. A finding records this.
  const char* mutator = "";

  int length = 1;
  int steps_done = 0;
  float first_size = 0;
  /// The size falls along a cosine, instead of staying the same.
  bool decays = false;
  /// How many more chunks a hit with hardly any margin may take to gain some.
  int polish_chunks = 0;
  /// A hit does not end it early.
  bool outlasts_hits = false;
  /// The leak of its first `leaky_steps`.
  float leak = 0;
  int leaky_steps = 0;

  /// Of the image; `box` goes with it.
  Transform transform;
  /// See Row::reach.
  float reach = 1;
};

/// The idle lanes of one model, and what a strategy needs to fill them.
struct Refill {
  std::span<const int> idle;
  /// Not empty.
  std::span<Row* const> open;
  std::span<Episode> episodes;
  Lanes& lanes;
  Engine& engine;
  Random& random;
  ThreadPool& pool;
};

/// What a lane has to show after a chunk.
struct LaneReport {
  int lane;
  const Episode& episode;
  float best_margin;
  bool ended;
  bool novel;
  /// Positions in the episode's box. Reading them costs a copy.
  std::function<Floats()> best_position;
  std::function<Floats()> last_position;
  /// Of the last point; see CoverageObservation::distances.
  float distance = 0;
};

/// A choice of energy and mutators for the one loop, for one model. It never judges a finding.
class Strategy {
 public:
  Strategy() = default;
  Strategy(const Strategy&) = delete;
  Strategy& operator=(const Strategy&) = delete;
  virtual ~Strategy() = default;

  /// The number of lanes that it wants, where the user has not said.
  [[nodiscard]] virtual int batch(int natural, size_t rows) const = 0;

  /// A row's centre has been evaluated, and its ranking knows the margins there. Returns whether the centre,
  /// if it is a hit, is a candidate as it is.
  virtual bool add_row(Row& row) = 0;

  /// Why nothing is left to try in `row`; empty if something is.
  [[nodiscard]] virtual std::string exhaustion(Row& /*row*/) const { return ""; }

  /// Starts an episode in every idle lane, and says what the next chunk does. Only without gradients, when
  /// there is nothing left to try, may a lane stay idle.
  virtual Chunk refill(const Refill& refill) = 0;

  /// Takes a lane that has ended or is novel. Returns the seed that other ranks should have, if there is one.
  virtual std::optional<Seed> feed_back(const LaneReport& report) = 0;
};

/// Gradient episodes from fresh starts and from each disjunct's best point, tuned to the model as it runs.
/// With `transfers`, it takes even steps with a heavy momentum.
std::unique_ptr<Strategy> make_adaptive_strategy(const Options& options, const Techniques& techniques,
                                                 bool transfers);

/// What `adaptive` becomes without gradients: each lane tries one point. `quantization` must outlive it.
std::unique_ptr<Strategy> make_gradient_free_strategy(std::span<const Quantization> quantization);

/// The published batch-fuzzing method.
std::unique_ptr<Strategy> make_paper_strategy(const Options& options);

/// CriticalFuzz, DeepHunter or TensorFuzz: each lane tries one mutant of a seed, without gradients. It is
/// `guided` if there is a criterion.
std::unique_ptr<Strategy> make_mutational_strategy(const Options& options, bool guided);

/// `inner`, for findings that must break every model of `--ensemble`, and so are likelier to break yet
/// others.
std::unique_ptr<Strategy> make_transfer_strategy(std::unique_ptr<Strategy> inner);

/// The one that `options` ask for. `quantization` must outlive it.
std::unique_ptr<Strategy> make_strategy(const Options& options, const Engine& engine,
                                        std::span<const Quantization> quantization);

/// Begins an episode that aims at all of the row's open disjuncts. Where those have different boxes, it is
/// one of them, drawn at random. The lane's start must be set.
void aim_at_all(Row& row, int lane, const Refill& refill);

/// Disjunct number `index` of `row`. Where they are too many to list, it is the
/// one nearest to being met at `position`, which takes a forward pass.
Disjunct resolve_disjunct(const Row& row, std::int64_t index, std::span<const float> position,
                          Engine& engine);

}  // namespace harrow
