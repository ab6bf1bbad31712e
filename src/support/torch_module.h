#pragma once

#include <string>
#include <string_view>

// All that sees LibTorch, CUDA or NCCL is in one shared library, built from src/torch/. The first of these
// calls loads it for good: from HARROW_TORCH_MODULE, or else from the installation's lib/harrow/. They are
// thread-safe.
namespace harrow::torch_module {

/// Why the module cannot be used, and the mend; empty if it can.
const std::string& obstacle();

/// Throws MachineError, which names the `user` of the module, if there is an obstacle.
void require(std::string_view user);

/// Its file and its LibTorch. There must be no obstacle.
std::string description();

const void* symbol(const char* name, std::string_view user);

/// A layer declares what it needs of the module as a struct of functions, which the module exports under the
/// name `Entries::kSymbol`. Throws as require() does.
template <typename Entries>
const Entries& entries(std::string_view user) {
  return *static_cast<const Entries*>(symbol(Entries::kSymbol, user));
}

/// What a module says of itself. Any release can read this of any other's module, so it never changes.
struct Identity {
  static constexpr const char* kSymbol = "harrow_identity";

  /// A hash of the sources that the module and the program must agree on.
  const char* sources;
  /// The version of LibTorch that it was compiled against, and the one that it has been loaded with.
  const char* (*built_with)();
  const char* (*runs_with)();
};

}  // namespace harrow::torch_module
