#pragma once

#include <filesystem>
#include <string_view>

#include "records/contents.h"

// The snapshots in store files. They only save work, so damage to them is named, and then passed over.
namespace harrow {

/// Says on stderr that `fault`, which names a checkpoint, costs no finding.
void warn_of_checkpoint(std::string_view fault);
void warn_of_damaged_part(const std::filesystem::path& checkpoint);

/// None if there is no such file.
SavedSnapshots open_snapshots(const std::filesystem::path& file);

}  // namespace harrow
