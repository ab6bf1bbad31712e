#pragma once

#include <string>

#include "data/dataset.h"

namespace harrow {

/// Gives the samples the labels of the request's text file, which docs/data.md describes. Throws InputError.
void read_label_list(std::string bytes, const DataRequest& request, Dataset& dataset);

}  // namespace harrow
