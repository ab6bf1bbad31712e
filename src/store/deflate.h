#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace harrow {

/// A zlib stream of `bytes`, as HDF5's gzip filter reads it.
std::vector<std::byte> deflated(std::span<const std::byte> bytes);

}  // namespace harrow
