#pragma once

#include <span>

#include "search/row.h"

// What the network's outputs at the centres of rows tell the search.
namespace harrow {

/// Ranks the row's disjuncts, and gives its priority the first gap.
Judgement note_centre(Row& row, std::span<const float> centre, std::span<const float> outputs);

/// Notes the model's answer for the row's unchecked sample, where an engine gave `outputs`. Near a tie it
/// asks the oracle.
void check_sample(Row& row, std::span<const float> outputs, const Oracle& oracle);

}  // namespace harrow
