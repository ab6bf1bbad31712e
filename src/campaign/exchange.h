#pragma once

#include <deque>
#include <vector>

#include "campaign/ledger.h"
#include "cluster/cluster.h"
#include "records/worker.h"
#include "support/stopwatch.h"

namespace harrow {

/// What a rank tells the others at each epoch.
struct Progress {
  Counters counters;
  std::int64_t seeds = 0;
  Backlog backlog;
  /// The findings that it has made, and has not yet published.
  std::int64_t unpublished = 0;
  /// Of the tensors that it has stored in this attempt.
  std::int64_t stored_bytes = 0;
  /// Its budget is used up.
  bool spent = false;
  /// It asks all ranks to stop, for a signal or a failure.
  bool stop = false;
  bool failed = false;
};

/// What all ranks learn from one epoch.
struct Epoch {
  std::vector<Progress> ranks;
  std::vector<Entry> entries;
};

/// An epoch's three collectives, whatever the number of models: a maximum over one flat coverage buffer, a
/// gather of seeds, and a gather of progress. Their sizes are fixed when it is made. The search goes on while
/// they travel. Where the seeds of all ranks would be too many bytes, the ranks take turns to offer theirs.
class Exchange {
 public:
  /// Collective: the ranks agree on each group's place. `bulk` carries coverage and seeds. At most `entries`
  /// entries leave a rank in one epoch.
  Exchange(Cluster& cluster, Collectives& bulk, Worker& worker, size_t groups, size_t entries);

  /// Has the coverage reduced in place on the device, if `bulk` can. A stepper then sees other ranks' cells
  /// as they arrive, so a run no longer repeats exactly.
  void share_coverage_on_device();

  /// The cost of each group; 0 where no rank has loaded it.
  [[nodiscard]] const std::vector<double>& costs() const { return costs_; }

  /// Collective. Takes from the front of `news` as many entries as fit.
  void start(const Progress& progress, std::deque<Entry>& news);

  /// Whether the last start() has reached this rank. Throws RankLost if that takes too long.
  bool arrived();
  void wait();

  /// Gives the worker the coverage and seeds that have arrived, and returns the rest.
  Epoch apply();

  /// Of the merged coverage, as of the last apply().
  [[nodiscard]] std::int64_t covered() const { return covered_; }
  [[nodiscard]] std::int64_t cells() const { return std::ssize(coverage_); }

  [[nodiscard]] std::int64_t epochs() const { return epochs_; }
  [[nodiscard]] std::int64_t bytes_per_epoch() const;
  /// Spent inside this class, except in wait().
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  struct Place {
    int group;
    size_t first;
    size_t cells;
  };

  [[nodiscard]] std::span<std::uint8_t> cells_at(const Place& place) {
    return std::span(coverage_).subspan(place.first, place.cells);
  }

  /// The part of `all_seeds_` that `rank` fills in this epoch; empty if it is not its turn.
  [[nodiscard]] std::span<std::byte> offer_of(int rank);

  Cluster& cluster_;
  Collectives& bulk_;
  Worker& worker_;
  std::vector<double> costs_;
  std::vector<Place> places_;
  size_t most_entries_;
  /// The ranks that offer seeds in one epoch.
  size_t senders_ = 0;
  std::vector<std::uint8_t> coverage_;
  std::vector<std::byte> own_seeds_, all_seeds_, own_progress_, all_progress_;
  Stopwatch since_start_;
  bool arrived_ = true;
  std::int64_t covered_ = 0;
  std::int64_t epochs_ = 0;
  double seconds_ = 0;
};

}  // namespace harrow
