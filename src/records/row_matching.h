#pragma once

#include <vector>

#include "records/contents.h"

namespace harrow {

constexpr int kNoRow = -1;

/// For each row of `later`, the row of `earlier` that has the same spec or sample, or kNoRow. Both count from
/// 0, and no row is given twice. Files are the same if their hashes are, and by their names where a run has
/// no hash. The models may differ, but rows whose models have one name are paired first.
std::vector<int> match_rows(const RunTables& earlier, const RunTables& later);

}  // namespace harrow
