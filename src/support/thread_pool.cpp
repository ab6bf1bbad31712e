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
  is_closing_ = true;
  ++news_;
  news_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::for_each(size_t count, const Body& body) {
  body_ = &body;
  count_ = count;
  next_ = 0;
  if (count > 1 && !helpers_.empty()) {
    loop_is_open_ = true;
    ++news_;
    news_.notify_all();
  }
  take_indices(0);
  loop_is_open_ = false;
  while (const std::uint32_t joined = joined_helpers_) await_change(joined_helpers_, joined);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::submit(std::shared_ptr<Job> job) {
  if (helpers_.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  ++news_;
  news_.notify_one();
}

void ThreadPool::finish(Job& job) {
  job.run();
  while (!job.is_over() && take_job()) {
  }
  job.wait();
}

void ThreadPool::serve(int thread) {
  for (std::uint32_t seen = news_; !is_closing_; seen = news_) {
    ++joined_helpers_;
    if (loop_is_open_) take_indices(thread);
    --joined_helpers_;
    joined_helpers_.notify_one();
    if (!take_job()) await_change(news_, seen);
  }
}

bool ThreadPool::take_job() {
  std::unique_lock lock(mutex_);
  if (jobs_.empty()) return false;
  const std::shared_ptr<Job> job = std::move(jobs_.front());
  jobs_.pop_front();
  lock.unlock();
  job->run();
  return true;
}

void ThreadPool::take_indices(int thread) {
  for (size_t index = next_++; index < count_; index = next_++) {
    try {
      (*body_)(index, thread);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }
}

}  // namespace harrow
