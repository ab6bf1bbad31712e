#include "cluster/watchdog.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "support/exit_status.h"

namespace harrow {
namespace {

bool comes_within(const std::future<void>& event, double seconds) {
  return event.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
}

[[noreturn]] void end_process(const std::string& message) {
  std::fprintf(stderr, "%s\n", message.c_str());  // the thread that is stuck may hold the console
  std::_Exit(kExitMachine);
}

}  // namespace

Watchdog::Watchdog(double seconds, std::function<void()> action)
    : thread_([seconds, action = std::move(action), done = done_.get_future()] {
        if (!comes_within(done, seconds)) action();
      }) {}

Watchdog::Watchdog(double seconds, std::string message)
    : Watchdog(seconds, [message = std::move(message)] { end_process(message); }) {}

Watchdog::~Watchdog() {
  done_.set_value();
  thread_.join();
}

StandingWatchdog::StandingWatchdog(double seconds, std::string message)
    : thread_([this, seconds, message = std::move(message), done = done_.get_future()] {
        // It counts its own looks, and not the time, so a process that was suspended goes on.
        constexpr int kLooks = 20;
        std::pair<std::uint64_t, std::uint64_t> seen;
        for (int stuck = 0; stuck < kLooks;) {
          if (comes_within(done, seconds / kLooks)) return;
          const std::pair now(begun_.load(), ended_.load());
          stuck = std::exchange(seen, now) == now && now.first != now.second ? stuck + 1 : 0;
        }
        end_process(message);
      }) {}

StandingWatchdog::~StandingWatchdog() {
  done_.set_value();
  thread_.join();
}

void StandingWatchdog::watch(const std::function<void()>& call) {
  ++begun_;
  try {
    call();
  } catch (...) {
    ++ended_;
    throw;
  }
  ++ended_;
}

}  // namespace harrow
