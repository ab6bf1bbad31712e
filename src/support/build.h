#pragma once

#include <string>

namespace harrow {

/// Such as `0.1.0`.
std::string version();

/// The version, the commit if it was built from git, and the compiler.
std::string build_name();

}  // namespace harrow
