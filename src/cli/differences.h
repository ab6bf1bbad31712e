#pragma once

#include <filesystem>

#include "store/summary.h"

// What the commands say and do for a run of `harrow diff`.
namespace harrow::cli {

void print_differences(const std::filesystem::path& folder, const Catalog& run, const Totals& totals);

/// A folder for each finding. Says how many, and why any has no script.
void export_differences(const Catalog& run, const std::filesystem::path& folder);

}  // namespace harrow::cli
