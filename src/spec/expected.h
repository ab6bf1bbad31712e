#pragma once

#include <filesystem>
#include <span>

#include "spec/instances.h"

namespace harrow {

/// Sets Instance::expected from a CSV file of MODEL,SPEC,VERDICT. A line is for the rows with those files, or
/// if there are none, for those whose files have the same names. Throws InputError, also if it is for no row
/// at all.
void read_expected(const std::filesystem::path& file, std::span<Instance> instances);

}  // namespace harrow
