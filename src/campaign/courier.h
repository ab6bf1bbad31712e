#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace harrow {

/// Passes an epoch's messages on while the rank's own thread is inside a chunk. Without that, each hop of a
/// tree would wait for one.
class Courier {
 public:
  /// `advance` does what can be done at once, and says whether all is. Unless the courier `has_thread`, only
  /// has_arrived() calls it.
  Courier(std::function<bool()> advance, bool has_thread);

  /// Calls `advance` from now on, until that says yes.
  void dispatch();
  /// Throws what `advance` has thrown.
  bool has_arrived();

 private:
  void serve(const std::stop_token& stop);

  std::function<bool()> advance_;
  std::mutex mutex_;
  std::condition_variable_any dispatched_;
  bool is_under_way_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;  // it goes first
};

}  // namespace harrow
