#pragma once

#include <string>

#include "engine/engine.h"
#include "region/box.h"

namespace harrow {

/// Why the true gradients of `engine` look useless at a few points of `box`; empty if they do not.
std::string masking_of(Engine& engine, const Box& box);

}  // namespace harrow
