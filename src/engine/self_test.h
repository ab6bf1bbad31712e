#pragma once

#include <string>

#include "engine/choice.h"

namespace harrow {

/// Runs a tiny network with a known answer, forward and back, in `simd` or `torch`. Throws MachineError if
/// the answer is wrong.
void run_self_test(const std::string& engine, const Hardware& hardware);

}  // namespace harrow
