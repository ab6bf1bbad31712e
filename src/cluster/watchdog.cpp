#include "cluster/watchdog.h"

#include <chrono>
#include <cstdlib>

#include "support/console.h"
#include "support/exit_status.h"

namespace harrow {

Watchdog::Watchdog(double seconds, std::string message)
    : thread_([seconds, message = std::move(message), done = done_.get_future()] {
        if (done.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready) return;
        console::line(message);
        std::_Exit(kExitMachine);
      }) {}

Watchdog::~Watchdog() {
  done_.set_value();
  thread_.join();
}

}  // namespace harrow
