#pragma once

#include <functional>

#include "cluster/cluster.h"
#include "options/sweep.h"
#include "store/run_folder.h"
#include "store/summary.h"

namespace harrow {

/// Every `count`th run of a sweep, from number `index` on.
struct SweepPart {
  size_t index = 0;
  size_t count = 1;

  [[nodiscard]] bool has(size_t run) const { return run % count == index; }
};

/// Throws InputError for a missing file, so that a misspelt name shows at once, and not hours into the sweep.
void check_files(const Sweep& sweep);

/// Writes sweep.csv.
void write_list(const Sweep& sweep);

/// The totals of a run whose state may also be `new`, `running` or `dead`.
Totals progress_of(const RunFolder& folder);

/// A file that the run has searched and that has changed since; empty if there is none. `known` keeps the
/// hashes that have been worked out.
std::string changed_input(const RunFolder& folder, Hashes& known);

/// Whether a run with that progress is neither finished nor taken.
bool is_to_do(const Totals& progress);

struct VariantResult {
  /// Such as `[2/6] batch=1, repeat 2`.
  std::string title;
  std::filesystem::path folder;
  /// False if it was skipped, or did not come to an end.
  bool ran = false;
  Totals totals;
  /// Empty if there was none.
  std::string fault;
  /// As the exit status of `harrow run`.
  int status = 0;
};

struct SweepCounts {
  std::int64_t ran = 0;
  std::int64_t done = 0;
  std::int64_t taken = 0;
  std::int64_t failed = 0;
  bool stopped = false;
};

/// Collective. Runs each variant of `part` that is still to do, and goes on past one that fails, but not past
/// one that is stopped. `report` gets every variant in turn.
SweepCounts run_sweep(Cluster& cluster, const Sweep& sweep, const SweepPart& part,
                      const std::function<void(const VariantResult&)>& report);

}  // namespace harrow
