#pragma once

#include <filesystem>

#include "store/results.h"

namespace harrow::cli {

/// Prints what a run has found, and what the user can do next.
/// A line for each status that some rows have, but for `broken`.
void print_statuses(const Totals& totals);

void print_summary(const std::filesystem::path& folder, const Totals& totals);

}  // namespace harrow::cli
