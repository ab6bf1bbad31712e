#pragma once

#include <hdf5.h>

#include <cstdint>

// HDF5 allocates a compressed chunk only as it writes it. This file driver lets a chunk have its place before
// its bytes are at hand. Calls must take turns with all other use of the library.
namespace harrow {

/// For H5Pset_driver(). It only creates files.
hid_t reserving_driver();

/// Enters a chunk of `size` bytes into the index of a dataset in such a file, and returns its address, where
/// nothing is written.
std::uint64_t reserve_chunk(hid_t dataset, const hsize_t* offset, size_t size);

}  // namespace harrow
