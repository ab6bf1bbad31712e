#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <string>
#include <thread>

namespace harrow {

/// A deadline for a call that cannot be polled: unless this is destroyed within `seconds`, it acts, on a
/// thread of its own.
class Watchdog {
 public:
  Watchdog(double seconds, std::function<void()> action);
  /// Prints `message`, and ends the process with the status for a failed machine.
  Watchdog(double seconds, std::string message);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  std::promise<void> done_;
  std::thread thread_;
};

/// For calls that are too many to have a Watchdog each. It ends the process in the same way once calls have
/// been under way for `seconds`, with none beginning or ending. Any thread may make them.
class StandingWatchdog {
 public:
  StandingWatchdog(double seconds, std::string message);
  StandingWatchdog(const StandingWatchdog&) = delete;
  StandingWatchdog& operator=(const StandingWatchdog&) = delete;
  ~StandingWatchdog();

  void watch(const std::function<void()>& call);

 private:
  std::atomic<std::uint64_t> begun_ = 0, ended_ = 0;
  std::promise<void> done_;
  std::thread thread_;
};

}  // namespace harrow
