#pragma once

#include <filesystem>

#include "harrow/store.h"

namespace harrow::diff {

/// Writes a finding into `folder`: its model, its tensors, its note, and `show.py`, which shows it with the
/// framework and NumPy alone. Returns why there is no script, which the note says too, or else nothing.
/// Throws InputError and MachineError.
std::string export_finding(const Finding& finding, const std::filesystem::path& folder);

}  // namespace harrow::diff
