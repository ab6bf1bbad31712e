#pragma once

#include <filesystem>

#include "diagnose/examples.h"
#include "problem/domain.h"
#include "spec/instances.h"

namespace harrow {

/// Some of each class of `data`, prepared for the model of `row` as the run with these `rules` prepared its
/// own. Throws InputError.
Examples read_training_data(const std::filesystem::path& data, const std::filesystem::path& labels,
                            const Instance& row, const Domain& domain, Plan rules);

}  // namespace harrow
