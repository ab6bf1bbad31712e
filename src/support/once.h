#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>

namespace harrow {

/// A value that is made when it is first asked for. Thread-safe. If making it throws, so does each later
/// call, and the work is not repeated.
template <typename T>
class Once {
 public:
  template <typename Make>
  const T& get(const Make& make) const {
    if (!is_made_) {
      const std::scoped_lock lock(mutex_);
      try {
        if (!is_made_ && !fault_) value_.emplace(make());
      } catch (...) {
        fault_ = std::current_exception();
      }
      if (fault_) std::rethrow_exception(fault_);
      is_made_ = true;
    }
    return *value_;  // NOLINT(bugprone-unchecked-optional-access)
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_made_ = false;
  mutable std::optional<T> value_;
  mutable std::exception_ptr fault_;
};

}  // namespace harrow
