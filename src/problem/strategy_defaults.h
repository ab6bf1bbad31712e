#pragma once

#include "coverage/criterion.h"
#include "harrow/options.h"

// What follows from `--strategy` where the user has said no more.
namespace harrow {

CriterionChoice chosen_criterion(const Options& options);

/// Whether its mutators include image transforms without being asked to.
bool mutates_images(const Options& options);

}  // namespace harrow
