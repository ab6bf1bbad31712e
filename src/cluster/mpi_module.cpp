#include "cluster/mpi_module.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "support/installation.h"

namespace harrow {

const MpiModule& mpi_module() {
  static const auto* const module = [] {
    const std::filesystem::path file = installation_folder() / "lib/harrow/libharrow_mpi.so";
    // Global, because the plug-ins of some MPIs expect to find its symbols there.
    void* handle = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_GLOBAL);
    const void* found = handle == nullptr ? nullptr : ::dlsym(handle, MpiModule::kSymbol);
    if (found == nullptr)
      throw MachineError(fmt::format("the MPI module {} does not load ({})", file.string(), ::dlerror()));
    return static_cast<const MpiModule*>(found);
  }();
  return *module;
}

bool mpi_is_loaded() {
  return ::dlsym(RTLD_DEFAULT, "MPI_Initialized") != nullptr;
}

}  // namespace harrow
