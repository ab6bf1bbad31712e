#pragma once

// LibTorch's errors. See stand_in.h.

#include <stdexcept>

namespace c10 {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
  [[nodiscard]] const char* what_without_backtrace() const { return what(); }
};

struct OutOfMemoryError : Error {
  using Error::Error;
};

}  // namespace c10
