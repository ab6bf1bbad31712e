#pragma once

#include <string>
#include <vector>

#include "spec/spec.h"

namespace harrow {

/// A few lines for a person: the input region, and the first disjuncts of the unsafe condition.
std::vector<std::string> describe(const Spec& spec);

/// Such as `2 Y_1 >= Y_0 + 1`.
std::string describe(const Spec& spec, const Comparison& comparison);

}  // namespace harrow
