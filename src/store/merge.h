#pragma once

#include <filesystem>

#include "records/catalog.h"
#include "store/crew.h"
#include "store/run_folder.h"
#include "store/summary.h"

namespace harrow {

/// Everything that a run has published, from its folder or from its store.h5 alone, without the snapshots.
/// Safe while ranks publish, compact or merge. Throws InputError.
Catalog read_run(const std::filesystem::path& path);

struct MergedRun {
  /// What read_run() would give.
  Catalog catalog;
  Totals totals;
};

/// Folds the segments into store.h5 and checkpoint.h5, writes results.csv and summary.json, and only then
/// deletes the segments. A kill at any point loses nothing. Needs the folder's lock. A finding whose tensors
/// are damaged is named on stderr, and becomes one of kind kDamaged.
MergedRun merge_run(const RunFolder& folder);
/// Collective. The same, with each rank reading and writing its own part. Only rank 0 gets the result.
MergedRun merge_run(const RunFolder& folder, Crew& crew);

/// Gives `copy` the store.h5 that a merge would make, which may be a link and is only to be read, and the
/// files that follow from it. As safe as read_run().
void copy_merged(const std::filesystem::path& run, const RunFolder& copy);

}  // namespace harrow
