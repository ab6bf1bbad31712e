#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <utility>

namespace harrow {

/// Work that is done at most once, by the thread that comes first. Use it through a Task.
class Job {
 public:
  explicit Job(std::function<void()> work) : work_(std::move(work)) {}

  /// These two do nothing if a thread has begun it.
  void run() {
    if (!claim()) return;
    try {
      work_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    end();
  }
  void withdraw() {
    if (claim()) end();
  }

  [[nodiscard]] bool is_over() const { return is_over_; }
  void wait() const { is_over_.wait(false); }
  /// What the work threw, once it is over.
  [[nodiscard]] std::exception_ptr failure() const { return failure_; }

 private:
  bool claim() { return !is_claimed_.exchange(true); }
  void end() {
    work_ = nullptr;
    is_over_ = true;
    is_over_.notify_all();
  }

  std::function<void()> work_;
  std::exception_ptr failure_;
  std::atomic<bool> is_claimed_ = false;
  std::atomic<bool> is_over_ = false;
};

}  // namespace harrow
