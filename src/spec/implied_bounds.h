#pragma once

#include <optional>

#include "spec/spec.h"

namespace harrow {

/// For each input, the smallest interval that holds it in every disjunct. An unbounded input may be missing.
std::vector<Bound> sparse_hull(const Clause& formula);

/// Gives inputs that lack a bound the one that linear constraints between inputs imply, as when a second
/// network's inputs are only said to equal, or be near, the first's. See Clause::implied.
void add_implied_bounds(Spec& spec);

/// The hull of the first input that some disjunct leaves without a bound.
std::optional<Bound> first_unbounded(const Spec& spec);

}  // namespace harrow
