#include "store/deflate.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>

// RFC 1950 around one block of RFC 1951 with Huffman codes of its own.
namespace harrow {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint32_t kWord = 4;
constexpr std::uint32_t kFarthestWords = 32768 / kWord;
constexpr std::uint32_t kLongestWords = 256 / kWord;
constexpr std::uint32_t kEndOfBlock = 256;
constexpr size_t kLetters = 286;
constexpr size_t kDistances = 30;
constexpr std::uint32_t kLongestCode = 15;

/// So many words repeat those that lie `distance` words back. With a distance of 0, one word is spelled out.
struct Repeat {
  std::uint16_t words, distance;
};

struct Bits {
  std::uint32_t value = 0, count = 0;
};

/// A number as the symbol of its range, and its place in that.
struct Ranged {
  std::uint32_t symbol;
  Bits place;
};

/// There are 2^`fineness` ranges to each doubling.
Ranged ranged(std::uint32_t number, std::uint32_t fineness) {
  const std::uint32_t bits = std::bit_width(number | (1U << fineness)) - 1 - fineness;
  return {(bits << fineness) + (number >> bits), {number & ((1U << bits) - 1), bits}};
}

Ranged length_of(Repeat repeat) {
  Ranged length = ranged(kWord * repeat.words - 3, 2);
  length.symbol += kEndOfBlock + 1;
  return length;
}

Ranged distance_of(Repeat repeat) {
  return ranged(kWord * repeat.distance - 1, 1);
}

template <typename T>
T value_at(const std::byte* bytes, std::uint32_t word) {
  T value;
  std::memcpy(&value, bytes + size_t{kWord} * word, sizeof(T));
  return value;
}

/// Takes the last place of a word and its successor, or else of the word alone.
std::vector<Repeat> find_repeats(const std::byte* bytes, std::uint32_t words) {
  constexpr int kTableBits = 14;
  const auto slot = [](std::uint64_t key) { return key * 0x9E3779B97F4A7C15 >> (64 - kTableBits); };
  std::vector<std::uint32_t> singles(size_t{1} << kTableBits);
  std::vector<std::uint32_t> pairs(size_t{1} << kTableBits);
  std::vector<std::uint16_t> distances(words);
  for (std::uint32_t at = 0; at + 1 < words; ++at) {
    const auto pair = value_at<std::uint64_t>(bytes, at);
    const auto single = static_cast<std::uint32_t>(pair);
    const std::uint32_t far = std::exchange(pairs[slot(pair)], at);
    const std::uint32_t near = std::exchange(singles[slot(single)], at);
    // Arithmetic, since no branch here could be predicted.
    const auto if_fit = [at](std::uint32_t from, bool same) {
      return (at - from) * static_cast<std::uint32_t>(same) *
             static_cast<std::uint32_t>(at - from <= kFarthestWords);
    };
    distances[at] =
        static_cast<std::uint16_t>(std::max(if_fit(far, value_at<std::uint64_t>(bytes, far) == pair),
                                            if_fit(near, value_at<std::uint32_t>(bytes, near) == single)));
  }
  std::vector<Repeat> repeats;
  repeats.reserve(words);
  for (std::uint32_t at = 0; at < words; at += repeats.back().words) {
    const std::uint16_t distance = distances[at];
    const std::uint32_t most = distance == 0 ? 1 : std::min(kLongestWords, words - at);
    std::uint16_t length = 1;
    while (length < most && value_at<std::uint32_t>(bytes, at + length) ==
                                value_at<std::uint32_t>(bytes, at + length - distance))
      ++length;
    repeats.push_back({length, distance});
  }
  return repeats;
}

/// The depths of the leaves of a Huffman tree.
std::vector<std::uint32_t> depths_for(std::vector<std::uint64_t> weights) {
  const size_t leaves = weights.size();
  std::vector<size_t> order(leaves);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t leaf) { return weights[leaf]; });
  std::vector<size_t> parents(2 * leaves - 1);
  for (size_t leaf = 0, inner = leaves; weights.size() < parents.size();) {
    std::uint64_t sum = 0;
    for (int child = 0; child < 2; ++child) {
      const bool is_leaf =
          leaf < leaves && (inner == weights.size() || weights[order[leaf]] <= weights[inner]);
      const size_t node = is_leaf ? order[leaf++] : inner++;
      parents[node] = weights.size();
      sum += weights[node];
    }
    weights.push_back(sum);
  }
  std::vector<std::uint32_t> depths(parents.size(), 0);
  for (size_t node = parents.size() - 1; node-- > 0;) depths[node] = depths[parents[node]] + 1;
  depths.resize(leaves);
  return depths;
}

Bits reversed(Bits bits) {
  Bits result{0, bits.count};
  for (std::uint32_t bit = 0; bit < bits.count; ++bit)
    result.value = result.value << 1 | (bits.value >> bit & 1);
  return result;
}

/// Every symbol gets a code, so that the set is complete, as zlib demands.
std::vector<Bits> codes_for(std::vector<std::uint64_t> counts) {
  std::vector<std::uint32_t> depths;
  for (std::uint64_t least = 1; depths.empty() || std::ranges::max(depths) > kLongestCode; least *= 4) {
    for (std::uint64_t& count : counts) count = std::max(count, least);
    depths = depths_for(counts);
  }
  std::vector<Bits> codes(counts.size());
  for (std::uint32_t depth = 1, next = 0; depth <= kLongestCode; ++depth, next *= 2) {
    for (size_t symbol = 0; symbol < codes.size(); ++symbol) {
      if (depths[symbol] == depth) codes[symbol] = reversed({next++, depth});
    }
  }
  return codes;
}

/// Writes up to 8 bytes past its end.
struct BitWriter {
  /// Up to 56 bits may come between two calls of flush().
  void add(Bits bits) {
    waiting |= std::uint64_t{bits.value} << count;
    count += bits.count;
  }

  void flush() {
    std::memcpy(end, &waiting, sizeof(waiting));
    end += count / 8;
    waiting >>= count & ~7U;
    count %= 8;
  }

  void put(Bits bits) {
    add(bits);
    flush();
  }

  std::byte* end;
  std::uint64_t waiting = 0;
  std::uint32_t count = 0;
};

/// The codes' lengths take four bits each, and their runs are not shortened.
void put_header(BitWriter& out, std::span<const Bits> letters, std::span<const Bits> distances) {
  constexpr std::uint32_t kKindsOfRun = 3;
  out.put({0x0178, 16});
  out.put({0b101, 3});  // the last block, with codes of its own
  out.put({kLetters - 257, 5});
  out.put({kDistances - 1, 5});
  out.put({kKindsOfRun + kLongestCode + 1 - 4, 4});
  for (std::uint32_t i = 0; i <= kKindsOfRun + kLongestCode; ++i) out.put({i < kKindsOfRun ? 0U : 4U, 3});
  for (const std::span<const Bits> codes : {letters, distances}) {
    for (const Bits code : codes) out.put(reversed({code.count, 4}));
  }
}

template <typename OnLetter, typename OnRepeat>
void for_each_symbol(std::span<const std::byte> bytes, std::span<const Repeat> repeats,
                     const OnLetter& on_letter, const OnRepeat& on_repeat) {
  size_t at = 0;
  for (const Repeat repeat : repeats) {
    if (repeat.distance == 0) {
      for (size_t i = 0; i < kWord; ++i) on_letter(std::to_integer<std::uint32_t>(bytes[at + i]));
    } else {
      on_repeat(length_of(repeat), distance_of(repeat));
    }
    at += size_t{kWord} * repeat.words;
  }
  for (const std::byte rest : bytes.subspan(at)) on_letter(std::to_integer<std::uint32_t>(rest));
  on_letter(kEndOfBlock);
}

}  // namespace

std::vector<std::byte> deflate_words(std::span<const std::byte> bytes) {
  const std::vector<Repeat> repeats =
      find_repeats(bytes.data(), static_cast<std::uint32_t>(bytes.size() / kWord));
  std::vector<std::uint64_t> letter_counts(kLetters);
  std::vector<std::uint64_t> distance_counts(kDistances);
  size_t bits = 0;
  for_each_symbol(
      bytes, repeats, [&](std::uint32_t letter) { ++letter_counts[letter]; },
      [&](Ranged length, Ranged distance) {
        ++letter_counts[length.symbol];
        ++distance_counts[distance.symbol];
        bits += length.place.count + distance.place.count;
      });
  const std::vector<Bits> letters = codes_for(letter_counts);
  const std::vector<Bits> distances = codes_for(distance_counts);
  for (size_t i = 0; i < kLetters; ++i) bits += letter_counts[i] * letters[i].count;
  for (size_t i = 0; i < kDistances; ++i) bits += distance_counts[i] * distances[i].count;

  constexpr size_t kRoomForHeaderAndEnd = 256;
  std::vector<std::byte> stream(bits / 8 + kRoomForHeaderAndEnd);
  BitWriter out{stream.data()};
  put_header(out, letters, distances);
  for_each_symbol(
      bytes, repeats, [&](std::uint32_t letter) { out.put(letters[letter]); },
      [&](Ranged length, Ranged distance) {
        out.add(letters[length.symbol]);
        out.add(length.place);
        out.add(distances[distance.symbol]);
        out.put(distance.place);
      });
  out.put({0, (8 - out.count) % 8});
  const uLong sum = adler32_z(1, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  for (const int shift : {24, 16, 8, 0}) out.put({static_cast<std::uint32_t>(sum >> shift & 0xFF), 8});
  stream.resize(out.end - stream.data());
  return stream;
}

}  // namespace harrow
