#pragma once

#include "problem/data_listing.h"

namespace harrow {

/// Refuses what would fail in every row, and a region in which a column cannot move as the user has asked.
/// The recipe must be complete. Throws InputError.
void check_columns(const Plan& plan, const DataListing& data);

/// Whether a sample can move in a column, where that has no radius of its own, by `reach`.
bool can_move(const InputColumn& column, double reach);

}  // namespace harrow
