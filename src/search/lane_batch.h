#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "search/candidates.h"
#include "search/demand.h"
#include "search/gradient_trust.h"
#include "search/hunches.h"
#include "stepper/stepper.h"

namespace harrow {

/// What a chunk leaves for others to deal with.
struct Harvest {
  std::vector<Candidate> candidates;
  /// Those that other ranks should have.
  std::vector<RowSeed> seeds;
};

/// The host's side of one stepper: each lane's episode, from its start to its candidate.
class LaneBatch {
 public:
  /// What all batches of a model share.
  struct Shared {
    Engine& engine;
    const Oracle& oracle;
    Strategy& strategy;
    Coverage& coverage;
    SearchContext& context;
    GradientTrust& trust;
    Hunches& hunches;
  };

  LaneBatch(const Shared& model, std::unique_ptr<Stepper> stepper, const Pace& pace);

  [[nodiscard]] int lanes() const { return pace_.lanes; }
  [[nodiscard]] bool has_episodes() const { return idle_.size() < episodes_.size(); }

  /// From the next chunk on.
  void take_coarse_steps(float error) {
    pace_.has_coarse_steps = true;
    pace_.coarse_error = error;
  }

  /// Starts episodes in the idle lanes, and then a chunk. Returns its steps.
  int launch(const Demand& demand);
  /// Waits for that chunk, and takes it in.
  void collect(Harvest& harvest);

  /// Ends the episodes whose hit was still gaining margin in the last chunk that was collected. It needs no
  /// device, and so works after the stepper has failed.
  void settle(Harvest& harvest);

  /// Makes candidates of those hits, for the rows that are `leaving`. Their episodes go on.
  void offer_unfinished_hits(const std::function<bool(const Row&)>& leaving, Harvest& harvest) const;

  /// Adds the row of each episode that is under way.
  void list_rows(std::vector<const Row*>& rows) const;

  /// Ends the episodes of the rows that no longer want lanes.
  void free_unwanted_lanes();

 private:
  /// A lane whose points are to be read.
  struct Reading {
    int lane;
    float margin;
    bool ended;
    /// By the strategy. Nothing until the host limits have had their say.
    std::optional<WantedPoints> wanted;
  };
  struct Hit {
    int lane;
    float margin;
    Floats position;
  };

  void assign_spreads();
  [[nodiscard]] bool all_episodes(bool (*holds)(const Lane&)) const;
  void take_probe(int lane, const Outcome& outcome, Harvest& harvest);
  void take_margin(int lane, int steps, const Outcome& outcome);
  void note_yield(const Episode& episode, bool is_hit) const;
  void review(int lane, bool ended, const Outcome& outcome);
  [[nodiscard]] LaneReport report_of(int lane, float margin, bool ended, const Outcome& outcome) const;
  [[nodiscard]] bool end_episode(int lane, float margin);
  void keep_deepest(std::vector<Hit>& hits) const;
  void read_points(const Outcome& outcome, Harvest& harvest);
  void pass_on(const Reading& reading, LanePoints points, const Outcome& outcome, Harvest& harvest);
  [[nodiscard]] Candidate candidate_of(const Hit& hit) const;

  Shared model_;
  Pace pace_;
  Lanes lanes_;
  std::unique_ptr<Stepper> stepper_;  // it may read `lanes_` for as long as it lives
  std::vector<Episode> episodes_;
  std::vector<int> idle_;
  std::optional<Chunk> running_;

  // Of the last chunk.
  std::vector<Reading> readings_;
  std::vector<Hit> hits_, polishing_;
  std::vector<int> nonfinite_;  // lanes
};

}  // namespace harrow
