#pragma once

#include <future>
#include <string>
#include <thread>

namespace harrow {

/// A deadline for a call that cannot be polled: unless this is destroyed within `seconds`, it prints
/// `message` and ends the process with the status for a failed machine.
class Watchdog {
 public:
  Watchdog(double seconds, std::string message);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  std::promise<void> done_;
  std::thread thread_;
};

}  // namespace harrow
