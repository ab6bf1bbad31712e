#pragma once

#include <filesystem>
#include <span>

#include "plan/plan.h"
#include "records/contents.h"

namespace harrow {

/// The hashes that a run's inputs must have, under the paths that they have now.
struct InputHashes {
  /// Of the files that have moved.
  Hashes checked;
  Hashes unchecked;
};

/// Matches the rows of the run in `folder` with the `instances` that are to resume it. A file may have moved
/// if its content is the same. Throws InputError, which names the row.
InputHashes match_inputs(const RunTables& earlier, std::span<const Instance> instances, const Plan& plan,
                         const std::filesystem::path& folder);

}  // namespace harrow
