#pragma once

#include <vector>

#include "data/frame.h"
#include "support/random.h"

// Input diversity: gradients that are taken through slightly shrunken and shifted images fit one model less
// closely.
namespace harrow {

/// For Lanes::views. Each shrinks the image to between 90% and 100%, somewhere in its frame.
std::vector<int> shrunken_views(const Frame& frame, Random& random);

}  // namespace harrow
