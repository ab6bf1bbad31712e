#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "harrow/options.h"

namespace harrow {

/// How a run ended. Counts include earlier attempts. Later releases may add members at the end.
struct Summary {
  std::filesystem::path folder;
  std::int64_t specs = 0;
  std::int64_t sat = 0;
  /// Rows whose files could not be used.
  std::int64_t errors = 0;
  std::int64_t evaluations = 0;
  double seconds = 0;
  /// A signal or the end of a Slurm allocation cut it short, and `Options::resume` carries it on.
  bool stopped_early = false;
  /// Rows that the budget did not reach, and rows without a violation on which the model gave NaN or
  /// infinity.
  std::int64_t unsearched = 0;
  std::int64_t nonfinite = 0;
  /// For a run on data, as shares of all samples, once they are known. The latter is an upper bound.
  std::optional<double> clean_accuracy;
  std::optional<double> robust_accuracy;
  /// Every row is searched, and the last doubling of the work broke at most 1% of them.
  bool settled = false;
};

/// Searches for counterexamples and writes them to a run folder. Under an MPI launcher every rank must call
/// this with the same options; MPI is started if the program has not done so. While it runs, it handles
/// SIGINT, SIGTERM and SIGUSR1. Throws InputError and MachineError; a row that fails is only counted. If a
/// rank dies or freezes, the whole job is aborted.
Summary run(const Options& options);

}  // namespace harrow
