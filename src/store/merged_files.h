#pragma once

#include "store/run_folder.h"
#include "store/store_writer.h"
#include "store/summary.h"

namespace harrow {

/// Writes results.csv, summary.json and the other files that follow from store.h5.
Totals write_summaries(const Catalog& run, const SeverityTable& severity, const RunFolder& folder);

/// Collective. Writes store.h5 and those. On rank 0, `run` is catalog_of() the inventories, and its entries
/// get their places in store.h5. The other ranks get no totals.
Totals write_merged(Crew& crew, const RunFolder& folder, Catalog& run, std::span<Inventory> inventories,
                    const LoadLists& load);

/// Names on stderr the findings of `run` that the inventories have found damaged.
void warn_of_new_damage(const Catalog& run, std::span<const Inventory> inventories);

}  // namespace harrow
