#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "options/job_file.h"

namespace harrow {

/// One combination of a study's values, in one repeat.
struct Variant {
  std::string study;
  /// From 1.
  std::int64_t repeat = 0;
  /// By key. The values of a key that repeats have a space between them.
  std::map<std::string, std::string> values;
  /// Its place in Sweep::runs.
  size_t run = 0;
};

struct Sweep {
  /// One repeat after the other, so that a drift of the machine's speed spreads over all variants.
  std::vector<Variant> variants;
  /// Variants with equal options share one. Each has a folder in the sweep's that is named after its options,
  /// so editing the job file never passes an old run off as a new one.
  std::vector<Options> runs;

  [[nodiscard]] std::filesystem::path folder() const { return runs.front().out.parent_path(); }
};

/// Crosses the axes of each named study with those of the unnamed one, on top of `base`, whose `out` is the
/// sweep's folder. The `pinned` keys do not vary. A variant runs without the options that it would ignore,
/// but each must apply to one. Throws InputError, with `place` for the file.
Sweep plan_sweep(const Options& base, const std::vector<Study>& studies, const std::set<std::string>& pinned,
                 const std::string& place);

/// The text of sweep.csv: a line for each variant. Further columns need a `heading`, and `cells` for each
/// run.
std::string sweep_csv(const Sweep& sweep, const std::string& heading = "",
                      const std::vector<std::string>& cells = {});

/// Such as `batch=1 scale=0.1, repeat 2`.
std::string describe(const Variant& variant);

}  // namespace harrow
