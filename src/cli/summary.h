#pragma once

#include <filesystem>

#include "store/results.h"

namespace harrow::cli {

/// Prints what a run has found, and what the user can do next.
void print_summary(const std::filesystem::path& folder, const Totals& totals);

}  // namespace harrow::cli
