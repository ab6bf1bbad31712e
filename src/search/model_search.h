#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "search/candidates.h"
#include "search/strategies/strategy.h"
#include "stepper/stepper.h"

namespace harrow {

/// The loop, for one loaded model: select, mutate, execute, feed back, confirm. Its rows share one batch.
class ModelSearch {
 public:
  /// `stepper` runs the model that `engine` does. The other arguments must outlive it.
  ModelSearch(const Oracle& oracle, Engine& engine, std::unique_ptr<Stepper> stepper, Coverage& coverage,
              SearchContext& context);

  /// `row` is bound to this model, and must stay where it is.
  void add(Row& row) { unprobed_.push_back(&row); }

  /// Forgets the rows that are no longer open, and their episodes. launch() does this too; call it before
  /// such a row is opened again.
  void drop_closed_rows();

  /// Starts one chunk, and returns its work. Returns 0, and starts nothing, if no row is open.
  double launch();

  /// Takes in the chunk that launch() started. Returns the seeds that other ranks should have.
  std::vector<RowSeed> collect();

  /// Replays the candidates that collect() has left. On a GPU the next chunk can run meanwhile.
  void confirm();
  [[nodiscard]] bool asynchronous() const { return stepper_->asynchronous(); }

  /// Confirms all hits, also those that were still gaining margin.
  void settle();

  /// Closes the rows that have reached all their targets, or have nothing left to try.
  void close_finished_rows();

 private:
  double probe();
  void probe_one(Row& row, std::span<const float> centre, std::span<const float> outputs);
  void resize(int lanes);
  void start_chunk();
  void schedule(int lane, const Chunk& chunk);
  std::optional<Seed> review(int lane, float margin, const CoverageObservation& observation);
  void end_episode(int lane, float margin);
  [[nodiscard]] std::span<const ElementType> types() const { return oracle_.model().input_types; }
  [[nodiscard]] std::vector<float> best_of(int lane) const;
  [[nodiscard]] std::vector<float> last_of(int lane) const;
  [[nodiscard]] Floats in_disjunct_box(int lane, std::vector<float> position) const;

  const Oracle& oracle_;
  Engine& engine_;
  std::unique_ptr<Stepper> stepper_;
  Coverage& coverage_;
  SearchContext& context_;
  std::unique_ptr<Strategy> strategy_;
  std::vector<Row*> unprobed_, open_;
  std::vector<Candidate> candidates_;

  Lanes lanes_{0, 0};
  std::vector<Episode> episodes_;
  std::vector<int> idle_;
  /// By lane: the margin of a hit that is being polished.
  std::vector<std::optional<float>> polishing_;
  std::optional<Chunk> running_;
};

}  // namespace harrow
