#pragma once

#include <c10/util/Exception.h>

#include <string_view>

#include "engine/engine.h"

namespace harrow {

/// LibTorch's allocator has an exception for it. CUDA and its libraries only have their words.
inline bool is_out_of_memory(const c10::Error& error) {
  const std::string_view text = error.what_without_backtrace();
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         text.find("out of memory") != std::string_view::npos ||
         text.find("_ALLOC") != std::string_view::npos;
}

/// Runs `work`, and throws OutOfDeviceMemory in place of LibTorch's errors for that.
template <typename Work>
decltype(auto) reporting_out_of_memory(const Work& work) {
  try {
    return work();
  } catch (const c10::Error& error) {
    if (!is_out_of_memory(error)) throw;
    throw OutOfDeviceMemory(error.what_without_backtrace());
  }
}

}  // namespace harrow
