#include "support/input_file.h"

#include <fcntl.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <system_error>

#include "support/descriptor.h"
#include "support/error.h"
#include "support/limits.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

constexpr size_t kFirstBuffer = 1 << 12;

bool is_gzip(std::string_view bytes) {
  return bytes.starts_with("\x1f\x8b");
}

/// Gives `buffer` room beyond `used`, within the limit on a file's size.
void make_room(std::string& buffer, size_t used, const fs::path& path) {
  if (used > limits::kFileBytes) reject(path.string(), "larger than the limit of 2 GiB (unpacked)");
  if (used == buffer.size()) buffer.resize(std::clamp(2 * used, kFirstBuffer, limits::kFileBytes + 1));
}

std::string read_bytes(const fs::path& path) {
  const auto fail = [&] { reject(path.string(), "cannot read: {}", std::generic_category().message(errno)); };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail();
  std::error_code no_size;  // a pipe has none
  const std::uintmax_t size = fs::file_size(path, no_size);
  std::string bytes;
  if (!no_size && size > limits::kFileBytes) make_room(bytes, size, path);
  if (!no_size) bytes.resize(size + 1);
  for (size_t used = 0;;) {
    make_room(bytes, used, path);
    const ssize_t got = ::read(file.number(), &bytes[used], bytes.size() - used);
    if (got < 0 && errno != EINTR) fail();
    if (got > 0) used += static_cast<size_t>(got);
    if (got == 0) {
      bytes.resize(used);
      return bytes;
    }
  }
}

std::string gunzip(std::string_view packed, const fs::path& path) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end_stream(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  std::string bytes(std::min(2 * packed.size(), limits::kFileBytes), '\0');
  for (size_t used = 0;;) {
    make_room(bytes, used, path);
    stream.next_out = reinterpret_cast<Bytef*>(&bytes[used]);
    stream.avail_out = static_cast<uInt>(bytes.size() - used);
    const int status = inflate(&stream, Z_NO_FLUSH);
    used = bytes.size() - stream.avail_out;
    if (status == Z_STREAM_END && is_gzip(packed.substr(packed.size() - stream.avail_in))) {
      inflateReset(&stream);  // members may follow each other
    } else if (status == Z_STREAM_END) {
      bytes.resize(used);
      return bytes;
    } else if (status != Z_OK) {
      reject(path.string(), "the gzip data is {}; copy or download the file again",
             status == Z_BUF_ERROR ? "cut short" : "damaged");
    }
  }
}

}  // namespace

fs::path locate_input(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored)) return path;
  const fs::path other =
      path.extension() == ".gz" ? path.parent_path() / path.stem() : fs::path(path.string() + ".gz");
  return fs::exists(other, ignored) ? other : path;
}

std::string read_input(const fs::path& path) {
  const fs::path file = locate_input(path);
  std::string bytes = read_bytes(file);
  if (is_gzip(bytes)) bytes = gunzip(bytes, file);
  if (bytes.starts_with("version https://git-lfs")) {
    reject(file.string(), "this is a Git LFS pointer, not the file itself; run `git lfs pull`");
  }
  return bytes;
}

std::uint64_t estimate_input_size(const fs::path& path) {
  const fs::path file = locate_input(path);
  std::error_code failed;
  const std::uintmax_t size = fs::file_size(file, failed);
  if (failed) return 0;
  std::ifstream stream(file, std::ios::binary);
  std::array<char, 4> word{};
  if (!stream.read(word.data(), 2) || !is_gzip({word.data(), 2})) return size;
  if (!stream.seekg(-4, std::ios::end).read(word.data(), 4)) return size;
  std::uint64_t unpacked = 0;  // gzip ends in the unpacked size, little-endian
  for (size_t i = 0; i < word.size(); ++i)
    unpacked |= std::uint64_t{static_cast<std::uint8_t>(word[i])} << (8 * i);
  return unpacked;
}

}  // namespace harrow
