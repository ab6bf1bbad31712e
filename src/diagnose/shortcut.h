#pragma once

#include "diagnose/examples.h"
#include "diagnose/interventions.h"

namespace harrow {

/// Looks for a small patch that decides a class whatever else an image shows: one that is peculiar to the
/// class's images, and that turns many others into that class, or that many of its own cannot do without. The
/// patches come from `training`, or if that is null from the `originals` themselves.
Weakness find_shortcut(const Subject& subject, const std::vector<Case>& cases, const Examples& originals,
                       const Examples* training);

}  // namespace harrow
