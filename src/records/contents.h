#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "coverage/coverage.h"
#include "harrow/store.h"
#include "spec/instances.h"
#include "spec/spec.h"

namespace harrow {

constexpr const char* kViolation = "violation";
constexpr const char* kMinimized = "minimized";
/// Under `--keep-going`: a violation that is deeper than those stored before it, and does not count.
constexpr const char* kWorst = "worst";
constexpr const char* kNonfinite = "nonfinite";
/// What a merge makes of a finding whose tensors no longer match their checksums.
constexpr const char* kDamaged = "damaged";
/// The input at which two back ends differ most, which need be no fault.
constexpr const char* kLargest = "largest";
/// See Finding::target.
constexpr std::int64_t kNoTarget = -1;

/// What a run was asked to do. Each attempt writes it anew, and the latest counts.
struct Manifest {
  /// An attempt is one start of the program on a run's folder, counted from 1.
  std::int64_t attempt = 1;
  std::int64_t ranks = 1;
  /// The text of job.ini.
  std::string options;
  std::uint64_t seed = 0;
  std::string build;
  std::vector<Instance> instances;
  /// For a run on data, from format 4 on: its norm, its radii, rising, and the classes' names if it has any.
  std::string norm;
  std::vector<double> epsilons;
  std::vector<std::string> classes;

  bool operator==(const Manifest&) const = default;
};

/// The value of an option in the run's job file: empty if it has none, and nothing unless it is a number.
std::string option_in(const Manifest& run, const std::string& key);
std::optional<double> number_in(const Manifest& run, const std::string& key);

/// Begins a row's message that says how its files were read, and nothing of its search.
constexpr const char* kRemark = "note: ";

/// What one rank has done for one row during one attempt.
struct Tally {
  std::int64_t row = 0;
  std::int64_t evaluations = 0;
  std::int64_t violating_lanes = 0;
  /// Candidates that violated the spec in the search, but not in ONNX Runtime.
  std::int64_t unconfirmed = 0;
  double best_margin = -kInfinity;
  std::string engine;
  bool error = false;
  std::string message;
  /// The row was made from a sample that the model gets wrong as it is.
  bool skipped = false;
  /// See label_of().
  std::int64_t label = kNoLabel;
  /// The classes or disjuncts that it was to reach, with commas between them.
  std::string targets;
  /// Why the model's gradients look masked, if they do.
  std::string masking;
  /// No input meets the row's bounds.
  bool empty = false;
  /// For a row from data: the class that its sample is taken for, and the radius that it was last searched
  /// at.
  std::int64_t predicted = kNoLabel;
  double epsilon = 0;
  /// Its share of the rank's time, under `--list-timeouts`.
  double seconds = 0;
  /// The share of its first pass that it has had here. Before format 5, and in `harrow diff`, any search is a
  /// whole one.
  double first_pass = 1;
  /// Every point that the model tells apart has been tried.
  bool exhausted = false;

  bool operator==(const Tally&) const = default;
};

/// A count of one model's coverage, at a time when it had changed.
struct CoverageRecord : CoverageCount {
  /// The model's first row.
  std::int64_t row = 0;
  std::string criterion;
  double seconds = 0;
  /// Of the rank, in this attempt.
  std::int64_t evaluations = 0;

  bool operator==(const CoverageRecord&) const = default;
};

/// What the episodes that one mutator started have cost and brought.
struct Yield {
  std::string mutator;
  std::int64_t episodes = 0;
  std::int64_t evaluations = 0;
  /// Episodes that ended in an apparent violation.
  std::int64_t hits = 0;

  bool operator==(const Yield&) const = default;
};

/// Something else that a worker counts.
struct Count {
  std::string name;
  std::int64_t value = 0;

  bool operator==(const Count&) const = default;
};

/// One rank's account of one attempt, from its start. A later `sequence` replaces an earlier one.
struct Report {
  std::int64_t attempt = 0;
  std::int64_t rank = 0;
  std::int64_t sequence = 0;
  /// `running`, `finished`, `stopped` or `failed`.
  std::string state;
  std::string host;
  std::string device;
  std::int64_t threads = 0;
  /// Since the run began, earlier attempts included.
  double seconds = 0;
  std::int64_t seeds_imported = 0;
  std::int64_t epochs = 0;
  /// What the rank received, and the time it spent, in exchanges with other ranks.
  std::int64_t exchange_bytes = 0;
  double exchange_seconds = 0;
  /// The time that the rank spent searching open rows in this attempt, and all its time in this attempt.
  /// Negative where they are not known, as before format 5.
  double search_seconds = -1;
  double attempt_seconds = -1;
  /// Of the merged coverage of all models.
  std::int64_t covered = 0;
  std::int64_t cells = 0;
  std::vector<Tally> tallies;
  std::vector<CoverageRecord> coverage;
  std::vector<Yield> yields;
  std::vector<Count> counts;

  bool operator==(const Report&) const = default;
};

/// A piece of a worker's state, which a later attempt takes up. Of two with one key, the later attempt's
/// counts.
struct Snapshot {
  std::int64_t attempt = 0;
  std::vector<Tensor> tensors;

  bool operator==(const Snapshot&) const = default;
};
using Snapshots = std::map<std::string, Snapshot>;

/// The snapshots of earlier attempts by key, each read when it is asked for. A damaged one has no tensors.
using SavedSnapshots = std::map<std::string, std::function<std::vector<Tensor>()>>;

/// The content hashes of input files, by absolute path.
using Hashes = std::map<std::string, std::string>;

/// What a store file holds beside findings and snapshots. A run is the union of its files, so reading one
/// twice changes nothing.
struct RunTables {
  std::optional<Manifest> manifest;
  /// Of each file that was searched.
  Hashes hashes;
  /// By attempt and rank.
  std::map<std::pair<std::int64_t, std::int64_t>, Report> reports;

  void add(Report report);
  void absorb(RunTables other);

  /// The manifest of a whole run, which read_run() guarantees.
  [[nodiscard]] const Manifest& run() const;

  bool operator==(const RunTables&) const = default;
};

/// All that a small store file holds, in memory.
struct Contents : RunTables {
  std::vector<Finding> findings;
  Snapshots snapshots;

  bool operator==(const Contents&) const = default;
};

/// Whether a finding of this kind counts for its row: a violation does, and in a `differential` run a fault.
inline bool is_failure(std::string_view kind, bool differential) {
  return differential ? kind != kLargest && kind != kDamaged : kind == kViolation;
}

/// The recipe of a row of `harrow diff` is this and its subject.
constexpr std::string_view kDiffRecipe = "diff ";

/// The words after `harrow` that made the run: `run`, or such as `diff ops`.
std::string command_of(const RunTables& run);
inline bool is_differential(const RunTables& run) {
  return command_of(run) != "run";
}

/// See Finding::id. Never 0.
std::uint64_t finding_id(std::int64_t row, const std::vector<Tensor>& inputs);

/// The values of one of a finding's details; none if it lacks that.
std::vector<double> detail(const Finding& finding, std::string_view name);

/// Of its tensors.
size_t bytes_in(const Finding& finding);

}  // namespace harrow
