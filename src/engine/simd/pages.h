#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace harrow::simd {

/// Memory that is aligned for vectors, and not initialized. Much of it comes in huge pages, where the system
/// gives them on request: a pass's accesses are scattered over megabytes.
class Pages {
 public:
  /// Loses what it holds if it has to grow.
  template <typename T>
  T* at_least(size_t count) {
    if (count * sizeof(T) > bytes_) allocate(count * sizeof(T));
    return static_cast<T*>(data());
  }
  [[nodiscard]] void* data() const { return memory_.get(); }

 private:
  void allocate(size_t bytes);

  std::unique_ptr<void, decltype(&std::free)> memory_{nullptr, std::free};
  size_t bytes_ = 0;
};

/// The calling thread's memory for a tile, which serves all programs.
float* thread_memory(size_t floats);

}  // namespace harrow::simd
