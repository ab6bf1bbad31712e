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

using Write = std::function<void(const fs::path&)>;

Write writing(const fs::path& path, std::string_view content) {
  return [&path, content](const fs::path& unfinished) {
    const Descriptor file(::open(unfinished.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file) fail_to_write(path, errno);
    for (std::string_view left = content; !left.empty();) {
      const ssize_t written = ::write(file.number(), left.data(), left.size());
      if (written < 0 && errno != EINTR) fail_to_write(path, errno);
      if (written > 0) left.remove_prefix(static_cast<size_t>(written));
    }
  };
}

void write_and_rename(const fs::path& path, const Write& write, bool sync) {
  const fs::path unfinished = fmt::format("{}.{}{}", path.string(), ::getpid(), kUnfinishedSuffix);
  try {
    write(unfinished);
    if (sync) {
      const Descriptor file(::open(unfinished.c_str(), O_WRONLY | O_CLOEXEC));
      if (!file || ::fsync(file.number()) != 0) fail_to_write(path, errno);
    }
    if (std::rename(unfinished.c_str(), path.c_str()) != 0) fail_to_write(path, errno);
  } catch (...) {
    ::unlink(unfinished.c_str());
    throw;
  }
}

}  // namespace

void publish_written(const fs::path& path, const Write& write) {
  write_and_rename(path, write, /*sync=*/true);
  const Descriptor folder(::open(fs::absolute(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  if (!folder || (::fsync(folder.number()) != 0 && errno != EINVAL)) fail_to_write(path, errno);
}

void publish_file(const fs::path& path, std::string_view content) {
  publish_written(path, writing(path, content));
}

void replace_file(const fs::path& path, std::string_view content) {
  write_and_rename(path, writing(path, content), /*sync=*/false);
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
