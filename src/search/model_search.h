#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "search/lane_batch.h"
#include "search/replay_queue.h"

namespace harrow {

/// The loop, for one loaded model: select, mutate, execute, feed back, confirm. Its rows share its batches.
///
/// Where a device runs the chunks, the host's other threads confirm candidates meanwhile. Where the host's
/// threads run them, none is to spare, so all confirm together between chunks.
class ModelSearch {
 public:
  /// The arguments must outlive it.
  /// Its lanes may take `bytes` of the host's memory; 0 for no limit. With a `kernel`, that runs its chunks.
  ModelSearch(const Oracle& oracle, Engine& engine, Coverage& coverage, SearchContext& context,
              double bytes = 0, const kernel::Binding* kernel = nullptr);

  /// `row` is bound to this model, and must stay where it is. The oracle gets its `candidates` first.
  void add(Row& row, std::vector<Candidate> candidates = {});

  /// The sum of the parts of all rows that it will get, of which only some may be open yet.
  void expect_rows(double rows) { expected_rows_ = rows; }
  /// Forgets the rows that are no longer open, and the episodes of those and of the resting ones. launch()
  /// does this too; call it before such a row is opened again.
  void drop_closed_rows();

  [[nodiscard]] const Pace& pace() const { return pace_; }
  /// Those of one more batch, which tries points without gradients beside the others.
  [[nodiscard]] int point_lanes() const;
  [[nodiscard]] bool runs_on_device() const { return pace_.in_flight > 1; }
  /// Whether a row's first step tells what a pass at its centre would.
  [[nodiscard]] bool probes_in_first_step() const;
  [[nodiscard]] const GradientTrust& trust() const { return trust_; }
  /// Whether some row wants lanes.
  [[nodiscard]] bool has_work() const;
  /// No chunk can start before one has been collected.
  [[nodiscard]] bool is_full() const;

  /// Starts one chunk, unless no row wants lanes, and returns its work. Like collect(), it may throw
  /// OutOfDeviceMemory; that costs one batch its episodes, and the search can go on.
  double launch();

  /// Takes in the oldest chunk that runs, if any does, and puts its candidates to the oracle.
  void collect();

  [[nodiscard]] ReplayQueue& replays() { return replays_; }

  /// Collects all chunks, and confirms all hits, also those that were still gaining margin.
  void settle();

  /// The seeds that other ranks should have, since the last call.
  std::vector<RowSeed> take_seeds();

  /// What it has learnt by itself since the last call; and what other ranks have.
  Lessons take_lessons();
  void learn(const Lessons& lessons);
  /// Takes another rank's seed for the same `row`. Returns whether it fits.
  bool adopt(Row& row, const Seed& seed) { return strategy_->adopt(row, seed); }

  /// Settles, and goes on with half the lanes. There must be several.
  void halve_batch();
  [[nodiscard]] int halvings() const { return halvings_; }

  /// Those that hold a lane, sorted by address.
  [[nodiscard]] std::vector<const Row*> rows_in_lanes() const;

  /// Ends a turn. Closes the rows that have nothing left to try, and the
  /// spent ones. A resting row is left to the oracle.
  void close_finished_rows();
  /// Closes those that have had a budget of their own, once the oracle has seen the hits that they were
  /// polishing.
  void close_spent_rows();

 private:
  double probe(std::span<Row* const> rows);
  double probe_new_rows();
  void probe_one(Row& row, std::span<const float> centre, std::span<const float> outputs);
  [[nodiscard]] std::unique_ptr<Stepper> new_stepper() const;
  void widen();
  void resize_batch(int lanes);
  void settle_pace();
  void try_coarse_steps();

  std::unique_ptr<LaneBatch> take_idle_batch(size_t rows);
  [[nodiscard]] std::vector<LaneBatch*> batches() const;
  int launch_on(LaneBatch& batch, const Demand& demand);
  void collect_from(LaneBatch& batch);
  double launch_fine_batch(const Demand& demand);
  [[nodiscard]] int lanes_for_all_threads() const;
  double launch_points();
  void note_first_passes();
  void confirm();
  /// Waits for the oracle to end with `row`. Returns whether that is still open.
  bool outlasts_replays(Row& row);

  const Oracle& oracle_;
  SearchContext& context_;
  double bytes_;
  const kernel::Binding* kernel_;
  std::unique_ptr<Strategy> strategy_;
  /// The points that go beside the gradients of `adaptive`; else null.
  std::unique_ptr<Strategy> point_strategy_;
  GradientTrust trust_;
  Hunches hunches_;
  LaneBatch::Shared model_;
  std::vector<Row*> unprobed_, open_;
  Harvest harvest_;
  ReplayQueue replays_{oracle_, context_};

  /// The stepper's, and from the first chunk on what the strategy makes of that.
  Pace pace_;
  bool pace_is_settled_ = false;
  /// Its rows have a size of their own; see SearchContext::of_all_sizes.
  bool is_one_of_sizes_ = false;
  bool owes_coarse_trial_ = false;
  int halvings_ = 0;
  double expected_rows_ = 0;
  /// See first_lanes().
  int full_lanes_ = 0;
  std::int64_t narrow_steps_ = 0;
  std::deque<std::unique_ptr<LaneBatch>> idle_, running_;  // oldest first
  /// A small batch in float32, so that the others can stay coarse. Its chunk begins and is collected with
  /// that of `fine_escort_`. Null until it is needed.
  std::unique_ptr<LaneBatch> fine_;
  const LaneBatch* fine_escort_ = nullptr;
  /// The batch of `point_strategy_`: while it is idle, and while it is among `running_`.
  std::unique_ptr<LaneBatch> points_;
  const LaneBatch* running_points_ = nullptr;
};

}  // namespace harrow
