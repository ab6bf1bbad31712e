#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace harrow {

/// A zlib stream of `bytes`, which must be under 4 GiB. It looks only for repeats of whole 32-bit words,
/// which is all that an image in float32 has, and so takes a fraction of zlib's time for a smaller result.
std::vector<std::byte> deflate_words(std::span<const std::byte> bytes);

}  // namespace harrow
