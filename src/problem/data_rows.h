#pragma once

#include <vector>

#include "harrow/options.h"
#include "spec/instances.h"

namespace harrow {

/// One instance, with its recipe, for each sample of `options.data`. Throws InputError.
std::vector<Instance> rows_from_data(const Options& options);

/// Those, or without data the rows of the inputs.
std::vector<Instance> rows_of(const Options& options);

/// The names of the classes of those `rows`, by label; none if they have only numbers. Throws InputError.
std::vector<std::string> classes_of(const Options& options, std::span<const Instance> rows);

}  // namespace harrow
