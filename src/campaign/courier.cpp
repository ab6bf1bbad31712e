#include "campaign/courier.h"

#include <chrono>
#include <utility>

namespace harrow {

Courier::Courier(std::function<bool()> advance, bool has_thread) : advance_(std::move(advance)) {
  if (has_thread) thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void Courier::dispatch() {
  const std::scoped_lock lock(mutex_);
  is_under_way_ = !advance_();
  dispatched_.notify_one();
}

bool Courier::has_arrived() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  is_under_way_ = is_under_way_ && !advance_();
  return !is_under_way_;
}

void Courier::serve(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kNap{1};
  std::unique_lock lock(mutex_);
  while (dispatched_.wait(lock, stop, [&] { return is_under_way_; }) && !stop.stop_requested()) {
    if (dispatched_.wait_for(lock, stop, kNap, [&] { return !is_under_way_; })) continue;
    try {
      is_under_way_ = !advance_();
    } catch (...) {
      failure_ = std::current_exception();
      return;
    }
  }
}

}  // namespace harrow
