#pragma once

#include <string>

namespace harrow {

/// The version, the commit if it was built from git, and the compiler.
std::string build_name();

}  // namespace harrow
