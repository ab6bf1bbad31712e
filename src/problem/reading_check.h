#pragma once

#include <string>

#include "problem/data_listing.h"

namespace harrow {

/// Tries a classifier on some samples of `data`, whose recipe is complete and is that of `source`. Throws
/// InputError if it does little better than chance, gives one class for all, or does far better on another
/// usual reading. Else returns what it saw, for the user. It reads no clock, so all ranks agree.
std::string check_reading(const Plan& plan, const DataListing& data, const DataSource& source);

}  // namespace harrow
