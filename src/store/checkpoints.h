#pragma once

#include <filesystem>
#include <span>

#include "records/contents.h"

// The snapshots in store files. They only save work, so damage to them is named, and then passed over.
namespace harrow {

/// Says on stderr that `fault`, which names a checkpoint, costs no finding.
void warn_of_checkpoint(std::string_view fault);

/// Writes the latest snapshot of each key in `files` to `path`, which may be one of them. Within an attempt,
/// that of the later file counts.
void merge_snapshots(std::span<const std::filesystem::path> files, const std::filesystem::path& path);

/// None if there is no such file.
SavedSnapshots open_snapshots(const std::filesystem::path& file);

}  // namespace harrow
