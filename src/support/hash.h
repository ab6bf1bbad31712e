#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct XXH3_state_s;  // NOLINT(readability-identifier-naming): xxHash's name

namespace harrow {

/// XXH3, 64 bits. Chain several pieces by passing one's hash as the next one's seed.
std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed = 0);

/// XXH3, 128 bits, of content that comes in pieces.
class ContentHash {
 public:
  ContentHash();
  void add(std::string_view piece);
  /// In hexadecimal: what `xxh128sum` prints.
  [[nodiscard]] std::string text() const;

 private:
  std::shared_ptr<XXH3_state_s> state_;
};

std::string content_hash(std::string_view content);

}  // namespace harrow
