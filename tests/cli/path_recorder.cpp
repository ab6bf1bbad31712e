// Preloaded into harrow, this notes each path that it opens, lists or asks about: a line for each call, in
// the file that RECORDED_PATHS names, with the rank's number added.

#include <dlfcn.h>
#include <fcntl.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

int create_record() {
  const char* file = std::getenv("RECORDED_PATHS");
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  return file == nullptr || rank == nullptr ? -1 : ::creat((std::string(file) + rank).c_str(), S_IRWXU);
}

void note_path(const char* path) {
  static const int record = create_record();
  if (record >= 0) ::dprintf(record, "%s\n", path);
}

/// Notes `path`, and calls the C library's function of that `name`.
template <typename Result, typename... Arguments>
Result recorded(const char* name, const char* path, Arguments... arguments) {
  note_path(path);
  return reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// The labels give these the C library's names, whichever of them its headers declare. Programs that were
// built for a C library before 2.33 call __xstat for stat.
extern "C" {
int recorded_open(const char* path, int flags, mode_t mode) asm("open");
int recorded_open64(const char* path, int flags, mode_t mode) asm("open64");
void* recorded_opendir(const char* path) asm("opendir");
int recorded_stat(const char* path, void* facts) asm("stat");
int recorded_xstat(int version, const char* path, void* facts) asm("__xstat");
}

int recorded_open(const char* path, int flags, mode_t mode) {
  return recorded<int>("open", path, path, flags, mode);
}

int recorded_open64(const char* path, int flags, mode_t mode) {
  return recorded<int>("open64", path, path, flags, mode);
}

void* recorded_opendir(const char* path) {
  return recorded<void*>("opendir", path, path);
}

int recorded_stat(const char* path, void* facts) {
  return recorded<int>("stat", path, path, facts);
}

int recorded_xstat(int version, const char* path, void* facts) {
  return recorded<int>("__xstat", path, version, path, facts);
}
