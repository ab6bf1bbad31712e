#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace harrow {

/// The file that `path` stands for: itself if it exists, else the same name with `.gz` added or taken off.
/// Returns `path` if there is none.
std::filesystem::path locate_input(const std::filesystem::path& path);

/// The content of the file that `path` stands for, unpacked if it is gzipped. Throws InputError.
std::string read_input(const std::filesystem::path& path);

/// The size that read_input() would return, without reading the file; 0 if it cannot be opened.
std::uint64_t estimate_input_size(const std::filesystem::path& path);

}  // namespace harrow
