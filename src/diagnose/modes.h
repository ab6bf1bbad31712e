#pragma once

#include "diagnose/interventions.h"

namespace harrow {

/// Groups `cases` by their outcome, and then by how they change the model's neurons. Returns the largest
/// groups, each with its suspects.
std::vector<Mode> failure_modes(const Subject& subject, const std::vector<Case>& cases);

}  // namespace harrow
