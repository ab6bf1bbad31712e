#pragma once

#include <string>

#include "spec/spec.h"

namespace harrow {

/// The spec as VNN-LIB 1.0, which parse_vnnlib() reads back to the same formula.
std::string write_vnnlib(const Spec& spec);

}  // namespace harrow
