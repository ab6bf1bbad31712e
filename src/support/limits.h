#pragma once

#include <cstddef>
#include <cstdint>

// Inputs beyond these limits are refused, not left to exhaust the machine. docs/inputs.md lists them.
namespace harrow::limits {

/// Protobuf cannot parse more.
constexpr size_t kFileBytes = (size_t{1} << 31) - 1;
constexpr int kNesting = 500;
/// Inputs, or outputs, of one spec.
constexpr std::int64_t kVariables = std::int64_t{1} << 24;
/// Elements of one tensor.
constexpr std::int64_t kElements = std::int64_t{1} << 29;

}  // namespace harrow::limits
