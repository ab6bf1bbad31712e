#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace harrow {

/// A fixed team of threads for loops that last about a millisecond: between loops they spin briefly before
/// they sleep. The caller is thread 0.
class ThreadPool {
 public:
  using Body = std::function<void(size_t index, int thread)>;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] int size() const { return static_cast<int>(helpers_.size()) + 1; }

  /// Runs `body` for each index below `count`, and then rethrows the first exception. Not reentrant.
  void for_each(size_t count, const Body& body);

 private:
  void serve(int thread);
  void take_indices(int thread);

  std::vector<std::thread> helpers_;
  const Body* body_ = nullptr;  // null tells the helpers to end
  size_t count_ = 0;
  std::atomic<size_t> next_ = 0;
  std::atomic<std::uint32_t> loops_started_ = 0;
  std::atomic<std::uint32_t> busy_helpers_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

}  // namespace harrow
