#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace harrow {

/// XXH3, 64 bits. Chain several pieces by passing one's hash as the next one's seed.
std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed = 0);

/// XXH3, 128 bits, in hexadecimal: what `xxh128sum` prints.
std::string content_hash(std::string_view content);

}  // namespace harrow
