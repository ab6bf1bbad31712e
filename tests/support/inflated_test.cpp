#include "support/inflated.h"

#include <zlib.h>

#include "support/random.h"
#include "testing/scratch.h"

namespace harrow::testing {
namespace {

/// With blocks of all kinds: stored, empty, and ending inside a byte.
std::string deflated(std::string_view plain, bool is_gzip, Random& random) {
  z_stream stream{};
  deflateInit2(&stream, static_cast<int>(random.below(3)), Z_DEFLATED, is_gzip ? 31 : -15, 8,
               Z_DEFAULT_STRATEGY);
  std::string packed(2 * plain.size() + 1000, '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  do {
    std::string piece(plain.substr(0, random.below(400'000)));
    plain.remove_prefix(piece.size());
    stream.next_in = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_in = static_cast<uInt>(piece.size());
    deflate(&stream,
            plain.empty() ? Z_FINISH : std::array{Z_PARTIAL_FLUSH, Z_SYNC_FLUSH, Z_BLOCK}[random.below(3)]);
  } while (!plain.empty());
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

struct DeflatedData {
  DeflatedData(size_t size, int gzip_files, Random& random) : plain(size, '\0') {
    for (char& byte : plain) byte = static_cast<char>(random.below(5));
    for (int file = 0; file < gzip_files; ++file) {
      const size_t first = size * file / gzip_files;
      packed += deflated(std::string_view(plain).substr(first, size * (file + 1) / gzip_files - first), true,
                         random);
    }
    if (gzip_files > 0) return;
    packed = deflated(plain, /*is_gzip=*/false, random);
    member = {size, static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<Bytef*>(plain.data()), size))};
  }

  Inflated open(DeflateMarks marks = {}) {
    const auto read = [this](std::uint64_t offset, std::span<std::byte> buffer) {
      std::ranges::copy(std::as_bytes(std::span(packed)).subspan(offset, buffer.size()), buffer.begin());
      bytes_read += buffer.size();
    };
    return {{"a", read, packed.size(), member}, std::move(marks)};
  }

  std::string plain, packed;
  std::optional<Inflated::Member> member;
  size_t bytes_read = 0;
};

std::string text_at(Inflated& data, size_t offset, size_t size) {
  std::string text(size, '\0');
  data.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

TEST(Inflated, ReadsAnyPartFromTheMarksOfAnother) {
  Random random(1);
  for (const int gzip_files : {0, 0, 1, 3}) {
    DeflatedData data(6 << 20, gzip_files, random);
    const DeflateMarks marks = data.open().marks();
    for (int draw = 0; draw < 4; ++draw) {
      data.bytes_read = 0;
      Inflated other = data.open(marks);
      const size_t offset = random.below(data.plain.size() - 1000);
      EXPECT_EQ(text_at(other, offset, 1000), data.plain.substr(offset, 1000));
      EXPECT_LT(data.bytes_read, data.packed.size() / 2);
    }
    Inflated other = data.open(marks);
    EXPECT_TRUE(text_at(other, 0, other.size()) == data.plain);
  }
}

TEST(Inflated, TakesEmptyFilesAndPadding) {
  Random random(2);
  DeflatedData data(2, 5, random);
  data.packed += std::string(10, '\0');
  Inflated other = data.open(data.open().marks());
  EXPECT_EQ(text_at(other, 0, other.size()), data.plain);
  EXPECT_EQ(DeflatedData(0, 0, random).open().size(), 0);
}

TEST(Inflated, RefusesWhatIsCutShortOrChanged) {
  Random random(3);
  for (const int gzip_files : {0, 1}) {
    DeflatedData data(60, gzip_files, random);
    data.packed[data.packed.size() / 2] ^= 1;
    EXPECT_THAT([&] { data.open(); }, rejects_with("a: the"));
    data.packed[data.packed.size() / 2] ^= 1;
    for (data.packed.pop_back(); !data.packed.empty(); data.packed.pop_back())
      EXPECT_THAT([&] { data.open(); }, rejects_with(gzip_files > 0 ? "cut short" : "damaged"));
  }
}

}  // namespace
}  // namespace harrow::testing
