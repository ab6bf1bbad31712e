#pragma once

#include "diff/diff_plan.h"
#include "harrow/options.h"
#include "options/resolve.h"

namespace harrow {

/// The options of `harrow diff`, which has some of a run's and its own.
struct DiffOptions : Options, DiffRule {
  [[nodiscard]] DiffPlan diff_plan() const { return {*this, inputs, resolve(*this).budget.counts_work}; }
};

}  // namespace harrow
