#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harrow/tensor.h"

// Later releases may add members to these structs, at their ends.
namespace harrow {

/// Something that a run found and confirmed.
struct Finding {
  /// A hash of the row and the inputs, or for `harrow diff` of the group, so the same finding always has the
  /// same id.
  std::uint64_t id = 0;
  /// The instance, counted from 1.
  std::int64_t row = 0;
  /// `violation`: the inputs and outputs meet the row's spec. `minimized`: so do they, and `harrow minimize`
  /// made them from a violation. `worst`: so do they, more deeply than the violations that `--keep-going` had
  /// stored. `nonfinite`: the inputs lie in the box, and an output is NaN or infinite. `damaged`: its tensors
  /// no longer match their checksums. docs/differential.md has the kinds of `harrow diff`. Later releases may
  /// add more.
  std::string kind;
  std::vector<Tensor> inputs;
  /// As ONNX Runtime computed them, with any hidden tensors that the spec declares.
  std::vector<Tensor> outputs;
  /// How deep inside the unsafe region it lies, in the units of the spec's comparisons.
  double margin = 0;
  /// Since the run began.
  double seconds = 0;
  std::int64_t rank = 0;
  std::string mutator;
  /// For a VNN-LIB 2.0 spec, a line for each of its tensors, in its order: the name of the stored tensor, and
  /// then the spec's name, type and shape, as in `X1 B float32 [1,2]`.
  std::string declarations;
  /// The class of `--target` or the disjunct of `--disjuncts` that it reaches; else -1.
  std::int64_t target = -1;
  /// Named measures and tensors, such as `original` and `linf`; docs/store.md lists them.
  std::vector<Tensor> details;
  /// Those that its rank had spent on the row by then, in that attempt; 0 in stores before format 3.
  std::int64_t evaluations = 0;
  /// If the spec protects a label, the class that the inputs were taken for; else -1.
  std::int64_t predicted = -1;
  /// For a row from data, the smallest radius of the run that holds it; else, and before format 4, 0.
  double epsilon = 0;
  /// For any other spec, the comparisons that it meets, with their values.
  std::string answer;
  /// The run's evaluations by then, reckoned from its rank's; -1 in stores before format 5.
  std::int64_t work = -1;

  bool operator==(const Finding&) const = default;
};

/// What became of one instance: a line of results.csv.
struct Result {
  std::int64_t row = 0;
  std::string onnx;
  std::string vnnlib;
  /// `sat`, `unknown` or `error`.
  std::string verdict;
  std::int64_t violations = 0;
  std::optional<double> first_seconds;
  std::int64_t evaluations = 0;
  std::optional<double> best_margin;
  std::string message;
  std::string engine;
  /// Lanes that the search saw violate the spec. Unlike `violations`, neither confirmed nor distinct.
  std::int64_t violating_lanes = 0;
  /// `broken`, `survived`, `unsearched`, `misclassified`, `nonfinite`, `empty` or `error`.
  std::string status;
  std::string list;
  /// `sat`, `unsat` or `unknown`, under `--expected`.
  std::string expected;
  std::optional<std::int64_t> label;
  std::optional<std::int64_t> predicted;
  /// The smallest radius of the run at which it is broken.
  std::optional<double> epsilon;
  /// Its share of the time, under `--list-timeouts`.
  std::optional<double> seconds;
};

struct Store {
  /// In input order.
  std::vector<Result> results;
  /// By row, and then by time.
  std::vector<Finding> findings;
};

/// Reads a run's folder, also while the run goes on or after it was killed, or its store.h5 alone.
/// Throws InputError.
Store read_store(const std::filesystem::path& path);

}  // namespace harrow
