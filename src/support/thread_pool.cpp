#include "support/thread_pool.h"

#include <utility>

#include "support/stopwatch.h"

namespace harrow {
namespace {

/// Waking a sleeping thread takes tens of microseconds, which a short loop would feel.
constexpr double kSpinSeconds = 300e-6;

void await_change(const std::atomic<std::uint32_t>& value, std::uint32_t old) {
  const Stopwatch waited;
  while (value == old && waited.seconds() < kSpinSeconds) std::this_thread::yield();
  value.wait(old);
}

}  // namespace

ThreadPool::ThreadPool(int threads) {
  for (int thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { serve(thread); });
}

ThreadPool::~ThreadPool() {
  body_ = nullptr;
  ++loops_started_;
  loops_started_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::for_each(size_t count, const Body& body) {
  body_ = &body;
  count_ = count;
  next_ = 0;
  if (count > 1 && !helpers_.empty()) {
    busy_helpers_ = static_cast<std::uint32_t>(helpers_.size());
    ++loops_started_;
    loops_started_.notify_all();
  }
  take_indices(0);
  while (const std::uint32_t busy = busy_helpers_) await_change(busy_helpers_, busy);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve(int thread) {
  for (std::uint32_t served = 0;; ++served) {
    await_change(loops_started_, served);
    if (body_ == nullptr) return;
    take_indices(thread);
    --busy_helpers_;
    busy_helpers_.notify_one();
  }
}

void ThreadPool::take_indices(int thread) {
  for (size_t index = next_++; index < count_; index = next_++) {
    try {
      (*body_)(index, thread);
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }
}

}  // namespace harrow
