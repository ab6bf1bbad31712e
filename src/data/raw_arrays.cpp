#include "data/raw_arrays.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "support/error.h"
#include "support/input_file.h"
#include "support/limits.h"

namespace harrow {
namespace {

constexpr std::uint64_t kWord = 4;

std::array<std::uint8_t, kWord> word_at(const ReadAt& read, std::uint64_t offset) {
  std::array<std::uint8_t, kWord> word{};
  read(offset, std::as_writable_bytes(std::span(word)));
  return word;
}

}  // namespace

std::vector<ArrayHeader> read_idx_header(const ReadAt& read, std::uint64_t size, const std::string& file) {
  using enum ElementType;
  static const std::map<std::uint8_t, ElementType> types = {
      {0x08, kUint8}, {0x09, kInt8}, {0x0B, kInt16}, {0x0C, kInt32}, {0x0D, kFloat32}, {0x0E, kFloat64}};
  if (size < kWord) return {};
  const auto [first, second, code, rank] = word_at(read, 0);
  if (first != 0 || second != 0 || !types.contains(code) || rank == 0) return {};
  if (rank > limits::kRank) reject(file, "the array has more axes than the limit of {}", limits::kRank);
  ArrayHeader header{{"array", types.at(code)}, kWord * (1 + rank)};
  header.swapped = element_size(header.layout.type) > 1;
  for (std::uint64_t at = kWord; at < std::min(header.offset, size - size % kWord); at += kWord) {
    std::int64_t& length = header.layout.shape.emplace_back(0);
    for (const std::uint8_t digit : word_at(read, at)) length = length << 8 | digit;
  }
  if (header.offset > size || std::cmp_greater(element_count(header.layout.shape),
                                               (size - header.offset) / element_size(header.layout.type)))
    reject(file, "the IDX array is cut short; copy it again");
  return {header};
}

std::vector<ArrayHeader> read_cifar_headers(std::uint64_t size, const std::string& file) {
  constexpr std::int64_t kSide = 32;
  constexpr std::uint64_t kPixels = 3 * kSide * kSide;
  if (!has_extension(file, ".bin")) return {};
  for (const std::uint64_t labels : {1, 2}) {
    if (size == 0 || size % (labels + kPixels) != 0) continue;
    const auto count = static_cast<std::int64_t>(size / (labels + kPixels));
    return {
        {.layout = {"x", ElementType::kUint8, {count, 3, kSide, kSide}}, .offset = labels, .gap = labels},
        {.layout = {"y", ElementType::kUint8, {count}}, .offset = labels - 1, .gap = kPixels + labels - 1}};
  }
  reject(file, "a CIFAR batch has {} or {} bytes for each image, and this has {} in all; copy it again",
         kPixels + 1, kPixels + 2, size);
}

}  // namespace harrow
