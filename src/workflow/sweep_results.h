#pragma once

#include <string>
#include <vector>

#include "options/sweep.h"

namespace harrow {

/// Writes sweep-results.csv, with a line for each variant and repeat as far as the runs have come. Returns a
/// table for the user, with a heading, in which the repeats that have finished are taken together.
std::vector<std::vector<std::string>> write_results(const Sweep& sweep);

}  // namespace harrow
