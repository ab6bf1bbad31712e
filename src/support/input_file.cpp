#include "support/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "support/descriptor.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kPieceBytes = 1 << 16;
/// Up to here, growing a string costs less than asking for the file's size.
constexpr size_t kSmallFileBytes = size_t{16} * kPieceBytes;

bool is_gzip(std::string_view bytes) {
  return bytes.starts_with("\x1f\x8b");
}

}  // namespace

fs::path locate_input(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored)) return path;
  const fs::path other =
      path.extension() == ".gz" ? path.parent_path() / path.stem() : fs::path(path.string() + ".gz");
  return fs::exists(other, ignored) ? other : path;
}

InputStream::InputStream(const fs::path& path, bool any_size) : name_(path), any_size_(any_size) {
  // On a shared file system each call with a path asks a server, so a file that is there takes one.
  const auto open = [this] { return ::open(name_.c_str(), O_RDONLY | O_CLOEXEC); };
  Descriptor opened(open());
  if (!opened) {
    name_ = locate_input(path);
    opened = Descriptor(open());
  }
  struct stat facts{};
  if (!opened || ::fstat(opened.number(), &facts) != 0)
    reject(name_, "cannot read: {}", std::generic_category().message(errno));
  if (S_ISREG(facts.st_mode)) check_size(facts.st_size);
  gzFile file = gzdopen(opened.number(), "rb");
  if (file == nullptr) throw std::bad_alloc();
  opened.release();
  file_.reset(file, gzclose);
  gzbuffer(file, kPieceBytes / 2);
}

size_t InputStream::read(std::span<char> buffer) {
  const size_t got = gzfread(buffer.data(), 1, buffer.size(), file_.get());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) reject(name_, "cannot read: {}", std::generic_category().message(errno));
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  const std::string_view piece(buffer.data(), got);
  if (done_ == 0 && got < 4 && is_gzip(piece)) status = Z_BUF_ERROR;  // too short for zlib to recognize
  if (status != Z_OK) {
    reject(name_, "the gzip data is {}; copy or download the file again",
           status == Z_BUF_ERROR ? "cut short" : "damaged");
  }
  if (done_ == 0 && piece.starts_with("version https://git-lfs")) {
    reject(name_, "this is a Git LFS pointer, not the file itself; run `git lfs pull`");
  }
  done_ += got;
  check_size(done_);
  hash_.add(piece);
  return got;
}

bool InputStream::is_gzipped() const {
  return gzdirect(file_.get()) == 0;
}

void InputStream::check_size(std::uintmax_t bytes) const {
  if (!any_size_ && bytes > limits::kFileBytes) reject(name_, "larger than the limit of 2 GiB (unpacked)");
}

std::string read_input(const fs::path& path, std::string* hash) {
  InputStream stream(path);
  std::string bytes;
  std::string piece(kPieceBytes, '\0');
  while (const size_t got = stream.read(piece)) {
    if (bytes.size() == kSmallFileBytes)
      bytes.reserve(std::min<std::uint64_t>(estimate_input_size(path), limits::kFileBytes));
    bytes.append(piece, 0, got);
  }
  if (hash != nullptr) *hash = stream.hash();
  return bytes;
}

std::string hash_input(const fs::path& path) {
  InputStream stream(path, /*any_size=*/true);
  for (std::string piece(kPieceBytes, '\0'); stream.read(piece) > 0;) {
  }
  return stream.hash();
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

bool has_extension(const fs::path& path, std::string_view extension) {
  const std::string name = lowercase(path.string());
  return name.ends_with(extension) || name.ends_with(std::string(extension) + ".gz");
}

fs::path identify_input(const fs::path& path) {
  std::error_code failed;
  const fs::path file = fs::absolute(locate_input(path), failed);
  const fs::path folder = fs::weakly_canonical(file.parent_path(), failed);
  return failed ? file : folder / file.filename();
}

}  // namespace harrow
