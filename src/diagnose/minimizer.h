#pragma once

#include <optional>

#include "engine/engine.h"
#include "harrow/store.h"
#include "problem/oracle.h"

namespace harrow {

/// A finding of kind kMinimized that is nearer to the original than `finding`, and by no distance farther;
/// nothing if there is none. It first looks for the smallest radius, and then trades a little of that for
/// fewer changed inputs. `engine` is the one that the search would use.
std::optional<Finding> minimize(const Finding& finding, const Domain& domain, const Oracle& oracle,
                                Engine& engine, const Options& rules);

}  // namespace harrow
