#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "support/thread_pool.h"

namespace harrow {

/// A result that a pool's helpers work out while its caller goes on. The work never outlives the task, and
/// must not use the pool.
template <typename Result>
class Task {
 public:
  Task(ThreadPool& pool, std::function<Result()> work)
      : pool_(pool),
        job_(std::make_shared<Job>([this, work = std::move(work)] { result_.emplace(work()); })) {
    pool.submit(job_);
  }
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() {
    job_->withdraw();
    job_->wait();
  }

  /// Whether get() would wait for another thread, or do work that another could.
  [[nodiscard]] bool is_pending() const { return pool_.size() > 1 && !job_->is_over(); }

  /// Gives the result up. The work is left undone unless it has begun.
  void withdraw() { job_->withdraw(); }

  /// Helps the pool until the work is done.
  void wait() { pool_.finish(*job_); }

  /// Waits, and returns or throws what the work did. Call it once.
  Result get() {
    wait();
    if (job_->failure()) std::rethrow_exception(job_->failure());
    return std::move(result_).value();
  }

 private:
  ThreadPool& pool_;
  std::optional<Result> result_;
  std::shared_ptr<Job> job_;
};

}  // namespace harrow
