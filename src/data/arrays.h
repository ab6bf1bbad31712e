#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/tensors.h"

namespace harrow {

/// The numeric arrays of a NumPy `.npz` file, or the one of a `.npy` file, which is named `array`. They come
/// row-major and in the machine's byte order, however they were saved. Throws InputError.
std::vector<Tensor> parse_arrays(std::string_view bytes, const std::string& file);

}  // namespace harrow
