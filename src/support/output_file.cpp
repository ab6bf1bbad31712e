#include "support/output_file.h"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "support/descriptor.h"
#include "support/error.h"

namespace harrow {
namespace {

namespace fs = std::filesystem;

void write_whole(const UnfinishedFile& unfinished, const fs::path& path, std::string_view content) {
  const Descriptor file(::open(unfinished.name().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !write_at(file, 0, std::as_bytes(std::span(content)))) fail_to_write(path, errno);
}

}  // namespace

UnfinishedFile::UnfinishedFile(fs::path path)
    : path_(std::move(path)), name_(fmt::format("{}.{}{}", path_.string(), ::getpid(), kUnfinishedSuffix)) {}

UnfinishedFile::~UnfinishedFile() {
  if (!name_.empty()) ::unlink(name_.c_str());
}

void UnfinishedFile::replace() {
  if (std::rename(name_.c_str(), path_.c_str()) != 0) fail_to_write(path_, errno);
  name_.clear();
}

void UnfinishedFile::publish() {
  if (const Descriptor file(::open(name_.c_str(), O_WRONLY | O_CLOEXEC));
      !file || ::fsync(file.number()) != 0)
    fail_to_write(path_, errno);
  replace();
  const Descriptor folder(::open(fs::absolute(path_).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  if (!folder || (::fsync(folder.number()) != 0 && errno != EINVAL)) fail_to_write(path_, errno);
}

bool write_at(const Descriptor& file, std::uint64_t address, std::span<const std::byte> bytes) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t written =
        ::pwrite64(file.number(), &bytes[done], bytes.size() - done, static_cast<off64_t>(address + done));
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) done += static_cast<size_t>(written);
  }
  return true;
}

void publish_file(const fs::path& path, std::string_view content) {
  UnfinishedFile file(path);
  write_whole(file, path, content);
  file.publish();
}

void replace_file(const fs::path& path, std::string_view content) {
  UnfinishedFile file(path);
  write_whole(file, path, content);
  file.replace();
}

void discard_file(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

void fail_to_write(const fs::path& path, int code) {
  const bool full = code == ENOSPC || code == EDQUOT;
  throw MachineError(fmt::format("{}: cannot write: {}{}", path.string(),
                                 std::generic_category().message(code), full ? "; free some space" : ""));
}

void make_folders(const fs::path& folder) {
  std::error_code code;
  fs::create_directories(folder, code);
  if (code) fail_to_create(folder, code.value());
}

void fail_to_create(const fs::path& path, int code) {
  if (code == ENOSPC || code == EDQUOT || code == EIO) fail_to_write(path, code);
  reject(path.string(), "cannot create this: {}; choose another folder",
         std::generic_category().message(code));
}

}  // namespace harrow
