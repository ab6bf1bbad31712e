#pragma once

#include <filesystem>
#include <vector>

#include "records/worker.h"

namespace harrow {

/// `--start-from`: the deepest findings of the run in `folder`, for the `instances` that match its rows.
/// Throws InputError if none does.
EarlierFindings earlier_findings(const std::filesystem::path& folder, const std::vector<Instance>& instances);

}  // namespace harrow
