#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "records/contents.h"

// The layout of a store file, which docs/store.md describes. Segments, checkpoints and store.h5 all have it.
namespace harrow {

/// Raise this with any change of layout, keep reading the earlier ones, and add a fixture to the tests.
constexpr std::int64_t kFormatVersion = 2;

/// The bytes of an HDF5 file.
std::string encode_store(const Contents& contents);

/// Throws InputError if the file is no store, is damaged, or is of a later format.
Contents read_store_file(const std::filesystem::path& path);

}  // namespace harrow
