#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

#include "harrow/error.h"

namespace harrow {

/// Throws an InputError that reads `place: cause`.
template <typename... Args>
[[noreturn]] void reject(std::string_view place, fmt::format_string<Args...> cause, Args&&... args) {
  throw InputError(fmt::format("{}: {}", place, fmt::format(cause, std::forward<Args>(args)...)));
}

inline std::string at_line(std::string_view file, size_t line) {
  return fmt::format("{}:{}", file, line);
}

}  // namespace harrow
