#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "coverage/coverage_map.h"
#include "records/contents.h"
#include "support/notice.h"

// In memory, rows are counted from 0. Findings and tallies, which users see, count them from 1.
namespace harrow {

/// Which random numbers a worker draws. Each rank and attempt has a stream of its own.
struct RandomStream {
  std::uint64_t seed = 0;
  std::int64_t attempt = 1;
  int rank = 0;
};

/// How a worker's rows fall into groups that share a model, and so a coverage map and their seeds.
struct Workload {
  std::vector<int> group_of_row;
  /// For each group, a guess at the cost of one evaluation that needs nothing loaded.
  std::vector<double> guessed_costs;

  /// See is_failure().
  bool differential = false;
};

/// What a rank knows of a group once it has loaded it.
struct GroupFacts {
  std::int64_t group = 0;
  double cost = 0;
  std::int64_t cells = 0;
  /// The room that one seed takes in an offer.
  std::int64_t seed_bytes = 0;
};

/// A rank's part of the rows.
struct Share {
  std::vector<int> rows;
  /// For every row, how many other ranks search it.
  std::vector<int> other_searchers;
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

  /// Makes `share` the rows to search. load_more() then loads the new ones a few at a time, until it returns
  /// false. The search may begin meanwhile.
  virtual void assign(const Share& share) = 0;
  virtual bool load_more() = 0;

  [[nodiscard]] virtual std::vector<GroupFacts> facts() const = 0;

  /// Searches for a moment. Returns the work done (see Engine::work), or 0 if there is nothing to search.
  virtual double advance() = 0;

  /// Turns candidates that are still under way into findings, before the run ends.
  virtual void settle() = 0;

  virtual WorkerOutput take_output() = 0;

  /// Tells of a finding that any rank or earlier attempt has stored.
  virtual void note_stored(int row, std::uint64_t id, std::int64_t target, double epsilon) = 0;

  /// Under `--list-timeouts`: how long the last load_more() or advance() took.
  virtual void charge(double /*seconds*/) {}

  /// Empty for a group that this rank has never loaded.
  virtual CoverageMap& coverage(int group) = 0;

  /// `cells` lie on the rank's GPU, where each epoch merges them with the other ranks'. They last as long as
  /// the worker searches.
  virtual void share_coverage(int /*group*/, std::span<std::uint8_t> /*cells*/) {}

  /// Writes the best seeds that are new since the last offer into `block`, which is all zeros.
  virtual void offer(std::span<std::byte> block) = 0;
  /// Takes what it can use of another rank's offer.
  virtual void accept(std::span<const std::byte> block) = 0;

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
