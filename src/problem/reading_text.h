#pragma once

#include <span>
#include <string>
#include <vector>

#include "problem/data_listing.h"

namespace harrow {

/// What has been decided of a run's data, beside its recipe.
struct ReadingFacts {
  std::span<const double> radii;
  /// See Numbering::basis, and check_reading(). Either may be empty.
  std::string numbering;
  std::string check;
};

/// For the user: a few lines that say how the data is taken.
std::vector<std::string> describe_reading(const Plan& plan, const DataListing& data,
                                          const ReadingFacts& facts);

}  // namespace harrow
