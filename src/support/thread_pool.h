#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "support/job.h"

namespace harrow {

/// A fixed team of threads, for loops that last about a millisecond and for jobs beside them. The caller is
/// thread 0, and the others are its helpers. They spin briefly before they sleep.
class ThreadPool {
 public:
  using Body = std::function<void(size_t index, int thread)>;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] int size() const { return static_cast<int>(helpers_.size()) + 1; }

  /// Runs `body` for each index below `count`, and then rethrows the first exception. It waits for no helper
  /// that is busy with a job. Not reentrant.
  void for_each(size_t count, const Body& body);

  /// The helpers take jobs in order. Without helpers, a job waits for finish().
  void submit(std::shared_ptr<Job> job);
  /// Runs `job`, or if a helper has it, other jobs until it is over.
  void finish(Job& job);

 private:
  void serve(int thread);
  void take_indices(int thread);
  bool take_job();

  std::vector<std::thread> helpers_;
  /// Changes whenever there is something new for the helpers.
  std::atomic<std::uint32_t> news_ = 0;
  std::atomic<bool> is_closing_ = false;

  // The loop. A helper reads it only if it has joined first, and then seen it open.
  const Body* body_ = nullptr;
  size_t count_ = 0;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> loop_is_open_ = false;
  std::atomic<std::uint32_t> joined_helpers_ = 0;

  std::mutex mutex_;  // for these two
  std::exception_ptr failure_;
  std::deque<std::shared_ptr<Job>> jobs_;
};

}  // namespace harrow
