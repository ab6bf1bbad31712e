#pragma once

#include "harrow/options.h"
#include "plan/plan.h"

namespace harrow {

/// Gives each option its type, and each default its value. It does not look for options that contradict each
/// other; see validate(). Throws InputError.
Plan resolve(const Options& options);

/// Some parts of that.
CriterionChoice criterion_in(const Options& options);
std::vector<double> radii_in(const Options& options);
inline bool has_own_transforms(const Options& options) {
  return options.transforms != "auto" && options.transforms != "none";
}

}  // namespace harrow
