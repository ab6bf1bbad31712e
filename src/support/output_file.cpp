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

[[noreturn]] void fail(const fs::path& path, int code) {
  const bool full = code == ENOSPC || code == EDQUOT;
  throw MachineError(fmt::format("{}: cannot write: {}{}", path.string(),
                                 std::generic_category().message(code), full ? "; free some space" : ""));
}

/// Returns errno, or 0.
int write_all(const fs::path& path, std::string_view content, bool sync) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return errno;
  while (!content.empty()) {
    const ssize_t written = ::write(file.number(), content.data(), content.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) content.remove_prefix(static_cast<size_t>(written));
  }
  return sync && ::fsync(file.number()) != 0 ? errno : 0;
}

void write_and_rename(const fs::path& path, std::string_view content, bool sync) {
  const fs::path unfinished = fmt::format("{}.{}{}", path.string(), ::getpid(), kUnfinishedSuffix);
  int code = write_all(unfinished, content, sync);
  if (code == 0 && std::rename(unfinished.c_str(), path.c_str()) != 0) code = errno;
  if (code == 0) return;
  ::unlink(unfinished.c_str());
  fail(path, code);
}

}  // namespace

void publish_file(const fs::path& path, std::string_view content) {
  write_and_rename(path, content, /*sync=*/true);
  const Descriptor folder(::open(fs::absolute(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  if (!folder || (::fsync(folder.number()) != 0 && errno != EINVAL)) fail(path, errno);
}

void replace_file(const fs::path& path, std::string_view content) {
  write_and_rename(path, content, /*sync=*/false);
}

void make_folders(const fs::path& folder) {
  std::error_code code;
  fs::create_directories(folder, code);
  if (code) fail_to_create(folder, code.value());
}

void fail_to_create(const fs::path& path, int code) {
  if (code == ENOSPC || code == EDQUOT || code == EIO) fail(path, code);
  reject(path.string(), "cannot create this: {}; choose another folder",
         std::generic_category().message(code));
}

}  // namespace harrow
