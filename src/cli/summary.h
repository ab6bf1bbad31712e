#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "store/summary.h"

namespace harrow::cli {

/// In columns. The first line is the heading.
void print_table(const std::vector<std::vector<std::string>>& lines);

/// Clean and robust accuracy, if the run is on data.
void print_accuracy(const Totals& totals);

/// A line for each status that some rows have, but for `broken`.
void print_statuses(const Totals& totals);

/// Prints what a run has found, and what the user can do next.
void print_summary(const std::filesystem::path& folder, const Totals& totals);

/// Prints summary.json's object, with the `folder` and the members of `more`.
void print_json(const std::filesystem::path& folder, const Totals& totals, const nlohmann::json& more);

}  // namespace harrow::cli
