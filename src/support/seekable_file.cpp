#include "support/seekable_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "support/error.h"
#include "support/input_file.h"
#include "support/output_file.h"

namespace harrow {
namespace {

constexpr const char* kChanged =
    "this file has changed since the run first read it; restore it, or start a new run";

SeekableFile::Stamp stamp_of(const Descriptor& file) {
  struct stat facts{};
  ::fstat(file.number(), &facts);
  return {static_cast<std::uint64_t>(facts.st_size),
          facts.st_mtim.tv_sec * 1'000'000'000 + facts.st_mtim.tv_nsec};
}

}  // namespace

SeekableFile::SeekableFile() : name_(std::filesystem::temp_directory_path() / "harrow-XXXXXX") {
  file_ = Descriptor(::mkostemp(name_.data(), O_CLOEXEC));
  if (!file_) fail_to_write(name_, errno);
  ::unlink(name_.c_str());
}

SeekableFile::SeekableFile(const std::filesystem::path& path) : name_(locate_input(path)) {
  InputStream stream(path, /*any_size=*/true);
  std::array<char, 64> start{};
  stream.read(start);  // which refuses what is no input at all
  is_gzipped_ = stream.is_gzipped();
  file_ = Descriptor(::open(name_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) reject(name_, "cannot read: {}", std::generic_category().message(errno));
  stamp_ = stamp_of(file_);
}

Descriptor SeekableFile::duplicate() const {
  return Descriptor(::fcntl(file_.number(), F_DUPFD_CLOEXEC, 0));
}

void SeekableFile::read(std::uint64_t offset, std::span<std::byte> buffer) const {
  while (!buffer.empty()) {
    const ssize_t got = ::pread(file_.number(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (got == 0) reject(name_, kChanged);
    if (got < 0) reject(name_, "cannot read: {}", std::generic_category().message(errno));
    buffer = buffer.subspan(got);
    offset += got;
  }
}

void SeekableFile::check_unchanged() const {
  if (stamp_of(file_) != stamp_) reject(name_, kChanged);
}

void SeekableFile::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) fail_to_write(name_ + ", where data is unpacked (see TMPDIR)", errno);
    bytes = bytes.subspan(written);
    offset += written;
  }
}

}  // namespace harrow
