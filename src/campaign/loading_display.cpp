#include "campaign/loading_display.h"

#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "support/console.h"
#include "support/stopwatch.h"

namespace harrow {

LoadingDisplay::LoadingDisplay(bool is_shown, double seconds) {
  if (!is_shown || !console::is_live()) return;
  thread_ = std::jthread([seconds](const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kInterval{500};
    const Stopwatch clock;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any timer;
    while (!timer.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); }))
      console::panel({fmt::format("Loading: {:.0f} s", seconds + clock.seconds())});
    console::panel({});
  });
}

}  // namespace harrow
