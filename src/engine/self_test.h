#pragma once

#include <string>

#include "engine/choice.h"

namespace harrow {

/// Runs a tiny network with a known answer, forward and back, in the engine that `hardware` calls for.
/// Returns that engine's name. Throws MachineError if the answer is wrong.
std::string run_self_test(const Hardware& hardware);

}  // namespace harrow
