#pragma once

#include <vector>

#include "harrow/options.h"

// What several layers derive from a run's options.
namespace harrow {

/// The radii of `--epsilon`, rising.
inline std::vector<double> epsilons_of(const Options& options) {
  std::vector<double> epsilons = options.smaller_epsilons;
  if (options.epsilon) epsilons.push_back(*options.epsilon);
  return epsilons;
}

/// Whether `--transforms` names any. For data, they then belong to what a sample may become.
inline bool has_own_transforms(const Options& options) {
  return options.transforms != "auto" && options.transforms != "none";
}

/// Whether the budget is in evaluations, so that no decision may depend on a clock.
inline bool counts_work(const Options& options) {
  return options.evaluations || (options.spec_evaluations && !options.time && !options.list_timeouts);
}

}  // namespace harrow
