#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coverage/coverage_map.h"
#include "records/contents.h"
#include "schedule/scheduler.h"
#include "schedule/shards.h"
#include "support/notice.h"

// In memory, rows are counted from 0. Findings and tallies, which users see, count them from 1.
namespace harrow {

/// Which random numbers a worker draws. Each rank and attempt has a stream of its own.
struct RandomStream {
  std::uint64_t seed = 0;
  std::int64_t attempt = 1;
  int rank = 0;
  int ranks = 1;
};

/// How a worker's rows fall into groups that share a model, and so a coverage map and their seeds.
struct Workload {
  std::vector<int> group_of_row;
  /// For each group, a guess at the cost of one evaluation that needs nothing loaded.
  std::vector<double> guessed_costs;

  /// See is_failure().
  bool differential = false;
  /// For each group, the work that takes as long as loading it.
  std::vector<double> loading = std::vector<double>(guessed_costs.size());
  /// Whether other ranks may join a row before it has had its first pass.
  bool shares_first_passes = true;
};

/// Something that may help the searches of other ranks. Where an epoch has too many, the most urgent travel.
struct Letter {
  float urgency = 0;
  std::string text;
};

/// For a row, the counterexamples that `--start-from` has for it.
using EarlierFindings = std::function<std::vector<Finding>(int row)>;

/// What all ranks of earlier attempts have left.
struct Inheritance {
  SavedSnapshots snapshots;
  /// By row; empty in the first attempt.
  std::vector<std::int64_t> evaluations;
  /// The rows with a finding of kind kNonfinite.
  std::vector<int> nonfinite_rows;
  /// By row, as `evaluations` is; see Tally::seconds.
  std::vector<double> seconds;
  /// It may be null.
  EarlierFindings earlier_findings;
  /// Under StopRule::shrinking, each row shrinks its first earlier finding, which lies within this radius.
  std::vector<double> epsilons;
};

/// What a worker hands over.
struct WorkerOutput {
  /// The campaign fills in their time and rank.
  std::vector<Finding> findings;
  /// See RunTables::hashes. A file's hash comes no later than the first finding that rests on it.
  Hashes hashes;
  /// Rows that are done, or cannot be searched; then their tallies say why.
  std::vector<int> closed_rows;
  /// Rows of whose own budget this rank has spent its part. Other ranks go on with theirs.
  std::vector<int> spent_rows;
  /// For the user, such as why a row was closed.
  std::vector<Notice> notices;
};

/// The yields that are kept by their mutator's name, as a list.
inline std::vector<Yield> listed(const std::map<std::string_view, Yield>& by_mutator) {
  std::vector<Yield> yields;
  yields.reserve(by_mutator.size());
  for (const auto& [mutator, yield] : by_mutator) yields.emplace_back(yield).mutator = mutator;
  return yields;
}

struct Counters {
  std::int64_t evaluations = 0;
  std::int64_t seeds_imported = 0;
};

/// The work that rows must still have before their search can settle.
struct Backlog {
  double first_passes = 0;
  /// Those that would bring the survivors' mean up to Settling::kLeastEvaluations; negative beyond that.
  std::int64_t evaluations = 0;
};

/// One rank's search. It knows nothing of MPI or HDF5, and reads no clock. Under a budget that counts work,
/// the same calls give the same results.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  /// The same on every rank.
  [[nodiscard]] virtual Workload workload() const = 0;

  /// Sets its parts of these rows; a part of 0 takes a row away, which must not be busy. load_more() or
  /// advance() then loads the new ones a few at a time, the former until it returns false. The search may
  /// begin meanwhile.
  virtual void assign(std::span<const Holding> holdings) = 0;
  virtual bool load_more() = 0;

  /// Searches for a moment. Returns the work done (see Engine::work), or 0 if there is nothing to search; or
  /// at most kSomeWork if it has started no chunk, but has more to do.
  virtual double advance() = 0;
  static constexpr double kSomeWork = 1;

  /// Turns candidates that are still under way into findings, before the run ends.
  virtual void settle() = 0;

  virtual WorkerOutput take_output() = 0;

  /// Tells of a finding that any rank or earlier attempt has stored.
  virtual void note_stored(int row, std::uint64_t id, std::int64_t target, double epsilon) = 0;

  /// Tells that a row needs no more search, on any rank.
  virtual void note_closed(int row) = 0;
  /// Under `--list-timeouts`: how long the last load_more() or advance() took.
  virtual void charge(double /*seconds*/) {}

  /// The cells of each group that it has loaded, if that has any.
  [[nodiscard]] virtual std::map<int, std::int64_t> coverage_sizes() const { return {}; }
  /// Empty for a group that this rank has never loaded.
  virtual CoverageMap& coverage(int group) = 0;

  /// `cells` lie on the rank's GPU, where each epoch merges them with the other ranks'. They last as long as
  /// the worker searches.
  virtual void share_coverage(int /*group*/, std::span<std::uint8_t> /*cells*/) {}

  /// Its most urgent letters since the last call, of about `bytes` in all. One that is longer than `longest`
  /// waits.
  virtual std::vector<Letter> offer(size_t /*bytes*/, size_t /*longest*/) { return {}; }
  /// Takes what it can use of another rank's.
  virtual void accept(const std::string& /*letter*/) {}

  /// Of a row that it has a part of; nothing once it is done with that. The campaign fills in the row, its
  /// group and the part.
  [[nodiscard]] virtual std::optional<RowSummary> summary(int row) const = 0;
  /// The rows that would lose work or a finding if they left now, in their order.
  [[nodiscard]] virtual std::vector<int> busy_rows() const { return {}; }
  /// Tells how near the rows of the other ranks have come.
  virtual void rank_among(const Standings& /*elsewhere*/) {}
  /// What another rank needs to go on with the search of `row`, with seeds of about `bytes`.
  [[nodiscard]] virtual std::string pack(int /*row*/, size_t /*bytes*/) const { return ""; }
  /// Takes that, after assign(). It stands for a `share` of this rank's part.
  virtual void unpack(int /*row*/, const std::string& /*state*/, double /*share*/) {}

  /// Cheap enough to ask after every advance().
  [[nodiscard]] virtual Counters counters() const = 0;
  /// The size of the corpus.
  [[nodiscard]] virtual std::int64_t seeds() const = 0;
  /// Of the rows of its share.
  [[nodiscard]] virtual Backlog backlog() const { return {}; }
  [[nodiscard]] virtual std::vector<Tally> tallies() const = 0;
  [[nodiscard]] virtual std::vector<Yield> yields() const = 0;
  [[nodiscard]] virtual std::vector<Count> counts() const { return {}; }
  /// Of the groups that it has loaded. The campaign fills in the time and the evaluations.
  [[nodiscard]] virtual std::vector<CoverageRecord> coverage_counts() const = 0;

  /// The campaign fills in the attempt.
  [[nodiscard]] virtual Snapshots save() const = 0;
  /// Comes before the first assign().
  virtual void restore(Inheritance inheritance) = 0;
};

}  // namespace harrow
