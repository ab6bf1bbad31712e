#pragma once

#include <vector>

#include "harrow/store.h"
#include "problem/domain.h"
#include "problem/oracle.h"

// A finding's details, which docs/store.md lists.
namespace harrow {

/// Fills in all of `finding` that follows from its inputs, for which the oracle has given `replay`.
void complete(Finding& finding, Oracle::Replay replay, const Domain& domain, const Oracle& oracle,
              const Transform& transform, const Options& options);

Transform transform_of(const Finding& finding);

}  // namespace harrow
