#pragma once

#include "diagnose/interventions.h"

namespace harrow {

/// Groups `cases` by their outcome, and then by how they change the model's neurons. Returns the largest
/// groups, each with its suspects, as far as `go_on` allows.
std::vector<Mode> failure_modes(const Subject& subject, const std::vector<Case>& cases, const GoOn& go_on);

}  // namespace harrow
