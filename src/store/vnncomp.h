#pragma once

#include <string>

#include "harrow/store.h"

namespace harrow {

/// A violation as VNN-COMP's result file for a VNN-LIB 1.0 spec. Every number reads back as exactly the value
/// that was replayed.
std::string vnncomp_result(const Finding& violation);

}  // namespace harrow
