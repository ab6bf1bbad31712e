#pragma once

#include <string>

#include "data/dataset.h"

namespace harrow {

/// Gives the samples the labels of a text file, which docs/data.md describes. `column` is the value of
/// `--label-column`, and may be empty. Throws InputError.
void read_label_list(std::string bytes, const std::string& file, const std::string& column, Dataset& dataset);

}  // namespace harrow
