#include "support/seekable_file.h"

#include <fcntl.h>
#include <sys/stat.h>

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

}  // namespace

SeekableFile::SeekableFile() : name_(std::filesystem::temp_directory_path() / "harrow-XXXXXX") {
  file_ = Descriptor(::mkostemp(name_.data(), O_CLOEXEC));
  if (!file_) fail_to_write(name_, errno);
  ::unlink(name_.c_str());
}

SeekableFile::SeekableFile(const std::filesystem::path& path) : name_(locate_input(path)) {
  InputStream stream(path, /*any_size=*/true);
  std::string piece(size_t{1} << 16, '\0');
  size_t got = stream.read(piece);  // which refuses what is no input at all
  if (stream.is_gzipped()) {
    *this = SeekableFile();
    for (; got > 0; got = stream.read(piece)) append(std::as_bytes(std::span(piece).first(got)));
  } else {
    file_ = Descriptor(::open(name_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file_) reject(name_, "cannot read: {}", std::generic_category().message(errno));
  }
  first_stamp_ = stamp();
  size_ = first_stamp_.first;
}

std::pair<std::uint64_t, std::int64_t> SeekableFile::stamp() const {
  struct stat facts{};
  ::fstat(file_.number(), &facts);
  return {facts.st_size, facts.st_mtim.tv_sec * 1'000'000'000 + facts.st_mtim.tv_nsec};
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
  if (stamp() != first_stamp_) reject(name_, kChanged);
}

void SeekableFile::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.number(), bytes.data(), bytes.size());
    if (written < 0) fail_to_write(name_ + ", where data is unpacked (see TMPDIR)", errno);
    bytes = bytes.subspan(written);
    size_ += written;
  }
}

}  // namespace harrow
