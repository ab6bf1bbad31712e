#pragma once

#include <vector>

#include "harrow/store.h"
#include "problem/domain.h"
#include "problem/oracle.h"

// A finding's details, which docs/store.md lists.
namespace harrow {

/// Fills in all of `finding` that follows from its inputs, for which the oracle has given `replay`.
void complete(Finding& finding, Oracle::Replay replay, const Domain& domain, const Oracle& oracle,
              const Transform& transform, const Plan& plan);

Transform transform_of(const Finding& finding);
/// The one that it has met: that of its target, or else the nearest.
Disjunct disjunct_of(const Finding& finding, const Query& query);

}  // namespace harrow
