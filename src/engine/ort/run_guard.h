#pragma once

#include <cstdint>
#include <functional>

#include "support/limits.h"

struct OrtAllocator;

namespace harrow {

/// What one run of a model may take.
struct RunLimits {
  /// Of the processor, so that a busy or suspended machine breaks no limit.
  double seconds = 0;
  double bytes = 0;

  [[nodiscard]] RunLimits for_inputs(double elements) const {
    return {seconds + limits::kRunSecondsPerInput * elements, bytes + limits::kRunBytesPerInput * elements};
  }
};

/// Holds the calling thread to limits while it exists. ONNX Runtime runs a model on that thread alone.
class RunGuard {
 public:
  /// Another thread calls `terminate` once the time is up.
  RunGuard(const RunLimits& limits, std::function<void()> terminate);
  RunGuard(const RunGuard&) = delete;
  RunGuard& operator=(const RunGuard&) = delete;
  ~RunGuard();

  [[nodiscard]] bool ran_out_of_time() const;
  [[nodiscard]] bool ran_out_of_memory() const { return out_of_memory_; }

  /// For ONNX Runtime's tensors. Under a guard, it throws std::bad_alloc past the limit.
  static OrtAllocator* allocator();

 private:
  static void* allocate(OrtAllocator* allocator, size_t bytes);
  static void release(OrtAllocator* allocator, void* memory);

  double room_;
  bool out_of_memory_ = false;
};

}  // namespace harrow
