#pragma once

#include <vector>

#include "data/arrays.h"

// The formats in which MNIST and CIFAR are published. Both give no arrays for a file of another kind, and
// throw InputError for a damaged one. The file has `size` bytes.
namespace harrow {

std::vector<ArrayHeader> read_idx_header(const ReadAt& read, std::uint64_t size, const std::string& file);

/// The images `x` and their labels `y`; for CIFAR-100, the fine ones. It has no signature, so it must be
/// called
/// `.bin`.
std::vector<ArrayHeader> read_cifar_headers(std::uint64_t size, const std::string& file);

}  // namespace harrow
