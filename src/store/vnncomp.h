#pragma once

#include <string>
#include <vector>

#include "harrow/store.h"

namespace harrow {

/// A violation as VNN-COMP's result file for its spec's version of VNN-LIB. Every number reads back as
/// exactly the value that was replayed.
std::string vnncomp_result(const Finding& violation);

/// The violation's tensors under the names and shapes that a VNN-LIB 2.0 spec gives them, in its order. For a
/// 1.0 spec, as they are stored.
std::vector<Tensor> assignment_of(const Finding& violation);

}  // namespace harrow
