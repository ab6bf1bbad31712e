#pragma once

#include <string>

#include "spec/spec.h"

namespace harrow {

/// The spec as VNN-LIB 1.0, or 2.0 if it declares networks. parse_vnnlib() reads that back to the same
/// formula, but that shared inputs become variables that are equal.
std::string write_vnnlib(const Spec& spec);

}  // namespace harrow
