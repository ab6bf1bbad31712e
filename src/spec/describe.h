#pragma once

#include <string>
#include <vector>

#include "spec/disjuncts.h"

namespace harrow {

/// A few lines for a person: the input region, and the first disjuncts of the unsafe condition.
std::vector<std::string> describe(const Spec& spec);

/// Such as `2 Y_1 >= Y_0 + 1`.
std::string describe(const Spec& spec, const Comparison& comparison);

/// The first few comparisons of `disjunct` that read outputs, the tightest first, and their variables'
/// `values`. Such as `Y_0 >= 3.99, as Y_0 = 4.02`.
std::string describe(const Spec& spec, const Disjunct& disjunct, const Valuation& values);

}  // namespace harrow
