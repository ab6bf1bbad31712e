#pragma once

#include <string>

#include "problem/data_listing.h"

namespace harrow {

/// The value of `--label-column` that a table and the model of `data` prove. Throws InputError if they prove
/// none.
std::string find_label_column(const Plan& plan, const CsvTable& table, const DataListing& data);

}  // namespace harrow
