// Preloaded into harrow, this counts the calls that change files whose paths match the pattern FAULT_FILES,
// and spoils call number FAULT_AT: FAULT=kill ends the process just before it, FAULT=freeze halts it,
// FAULT=stop raises SIGTERM there, and FAULT=full fails every write from there on. FAULT_RANK spares the
// other ranks. Each segment that gets published is also linked into FAULT_PUBLISHED, as a record of what had
// been saved.

#include <dlfcn.h>
#include <fnmatch.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

/// Whether the disk counts as full for this call.
bool reach(const std::string& call, const std::string& path) {
  static std::atomic<long> calls = 0;
  if (setting("FAULT_FILES").empty() || ::fnmatch(setting("FAULT_FILES").c_str(), path.c_str(), 0) != 0)
    return false;
  if (!setting("FAULT_RANK").empty() && setting("FAULT_RANK") != setting("OMPI_COMM_WORLD_RANK"))
    return false;
  const long number = ++calls;
  const long first_spoilt = std::stol(setting("FAULT_AT"));
  if (number < first_spoilt) return false;
  std::ofstream(setting("FAULT_PUBLISHED") + "/spoilt-" + call).close();
  if (setting("FAULT") == "kill") ::kill(::getpid(), SIGKILL);
  if (setting("FAULT") == "freeze") ::kill(::getpid(), SIGSTOP);
  if (setting("FAULT") == "stop" && number == first_spoilt) std::raise(SIGTERM);
  return setting("FAULT") == "full";
}

template <typename Function>
Function* original(Function* /*replacement*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" {

ssize_t write(int descriptor, const void* data, size_t size) {
  if (!reach("write", path_of(descriptor))) return original(write, "write")(descriptor, data, size);
  errno = ENOSPC;
  return -1;
}

ssize_t pwrite64(int descriptor, const void* data, size_t size, off64_t offset) {
  static thread_local std::string last;  // HDF5 writes a file in hundreds of pieces, which count as one call
  static thread_local bool full = false;
  if (const std::string path = path_of(descriptor); std::exchange(last, path) != path)
    full = reach("write", path);
  if (!full) return original(pwrite64, "pwrite64")(descriptor, data, size, offset);
  errno = ENOSPC;
  return -1;
}

int fsync(int descriptor) {
  reach("fsync", path_of(descriptor));
  return original(fsync, "fsync")(descriptor);
}

int rename(const char* from, const char* to) noexcept {
  reach("rename", to);
  const int status = original(rename, "rename")(from, to);
  const std::filesystem::path target = to;
  std::error_code ignored;
  if (status == 0 && target.parent_path().filename() == "segments") {
    std::filesystem::create_hard_link(target, setting("FAULT_PUBLISHED") / target.filename(), ignored);
  }
  return status;
}

int remove(const char* path) noexcept {
  reach("remove", path);
  return original(remove, "remove")(path);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
