#include "cluster/watchdog.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "support/exit_status.h"

namespace harrow {

Watchdog::Watchdog(double seconds, std::string message)
    : thread_([seconds, message = std::move(message), done = done_.get_future()] {
        if (done.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready) return;
        std::fprintf(stderr, "%s\n", message.c_str());  // the thread that is stuck may hold the console
        std::_Exit(kExitMachine);
      }) {}

Watchdog::~Watchdog() {
  done_.set_value();
  thread_.join();
}

}  // namespace harrow
