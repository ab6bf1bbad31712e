#include "support/torch_module.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "harrow/error.h"
#include "module_sources.h"
#include "support/installation.h"
#include "support/machine.h"

namespace harrow::torch_module {
namespace {

struct Module {
  std::filesystem::path file;
  void* handle = nullptr;
  const Identity* identity = nullptr;
  std::string obstacle;
};

/// Returns why it is of no use; nothing if it is.
std::string load(Module& module) {
  std::error_code ignored;
  if (!std::filesystem::exists(module.file, ignored)) return "is missing";
  module.handle = ::dlopen(module.file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (module.handle == nullptr) return fmt::format("does not load ({})", ::dlerror());
  const auto* identity = module.identity =
      static_cast<const Identity*>(::dlsym(module.handle, Identity::kSymbol));
  if (identity == nullptr) return "is some other library";
  if (std::string_view(identity->sources) != HARROW_MODULE_SOURCES) {
    return fmt::format("was built from other sources of Harrow ({}, where this program has {})",
                       identity->sources, HARROW_MODULE_SOURCES);
  }
  if (std::string_view(identity->built_with()) != identity->runs_with())
    return fmt::format("was built for LibTorch {}, which is now {}", identity->built_with(),
                       identity->runs_with());
  return "";
}

const Module& loaded() {
  static const Module module = [] {
    const std::string chosen = environment_variable("HARROW_TORCH_MODULE");
    Module one{chosen.empty() ? installation_folder() / "lib/harrow/libharrow_torch.so"
                              : std::filesystem::absolute(chosen)};
    if (const std::string fault = load(one); !fault.empty()) {
      one.obstacle =
          fmt::format("the LibTorch module {} {}; build it against your PyTorch with {}", one.file.string(),
                      fault, (installation_folder() / "bin/harrow-build-torch").string());
    }
    return one;
  }();
  return module;
}

}  // namespace

const std::string& obstacle() {
  return loaded().obstacle;
}

void require(std::string_view user) {
  if (!obstacle().empty()) throw MachineError(fmt::format("{}: {}", user, obstacle()));
}

std::string description() {
  return fmt::format("{}, with LibTorch {}", loaded().file.string(), loaded().identity->built_with());
}

const void* symbol(const char* name, std::string_view user) {
  require(user);
  const void* found = ::dlsym(loaded().handle, name);
  if (found == nullptr) throw MachineError(fmt::format("{}: {}", user, ::dlerror()));
  return found;
}

}  // namespace harrow::torch_module
