#include "support/installation.h"

#include <dlfcn.h>
#include <link.h>

#include "support/machine.h"

namespace harrow {
namespace {

std::filesystem::path program_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

}  // namespace

std::filesystem::path installation_folder() {
  Dl_info ignored{};
  void* object = nullptr;
  ::dladdr1(reinterpret_cast<void*>(&installation_folder), &ignored, &object, RTLD_DL_LINKMAP);
  const std::filesystem::path library = static_cast<const link_map*>(object)->l_name;  // empty for a program
  return (library.empty() ? program_folder() : std::filesystem::weakly_canonical(library).parent_path())
      .parent_path();
}

std::filesystem::path shared_files() {
  return installation_folder() / "share/harrow";
}

std::string python_program() {
  if (std::string chosen = environment_variable("HARROW_PYTHON"); !chosen.empty()) return chosen;
  const std::filesystem::path named = program_folder() / HARROW_PYTHON;
  std::error_code ignored;
  return std::filesystem::is_regular_file(named, ignored) ? named.string() : "python3";
}

std::filesystem::path python_packages() {
  return shared_files() / "analysis";
}

std::string python_path_entry() {
  const std::string others = environment_variable("PYTHONPATH");
  return "PYTHONPATH=" + python_packages().string() + (others.empty() ? "" : ":" + others);
}

}  // namespace harrow
