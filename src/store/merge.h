#pragma once

#include <filesystem>

#include "records/contents.h"
#include "store/run_folder.h"

namespace harrow {

/// Everything that a run has published, from its folder or from its store.h5 alone, without the snapshots.
/// Safe while ranks publish, compact or merge. Throws InputError.
Contents read_run(const std::filesystem::path& path);

/// Folds the segments into store.h5 and checkpoint.h5, writes results.csv and summary.json, and only then
/// deletes the segments. A kill at any point loses nothing. Needs the folder's lock. Returns what read_run()
/// would.
Contents merge_run(const RunFolder& folder);

/// Writes store.h5 and the files that follow from it.
void write_merged(const Contents& contents, const RunFolder& folder);

}  // namespace harrow
