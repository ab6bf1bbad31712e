#include "cluster/watchdog.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <stdexcept>

#include "support/exit_status.h"

namespace harrow {
namespace {

TEST(StandingWatchdogDeathTest, EndsTheProcessWhenACallHangs) {
  EXPECT_EXIT(StandingWatchdog(0.02, "it hangs").watch([] { ::sleep(60); }),
              ::testing::ExitedWithCode(kExitMachine), "it hangs");
}

TEST(StandingWatchdogDeathTest, LeavesAProcessWhoseCallsHaveEnded) {
  const auto call_and_idle = [] {
    StandingWatchdog watchdog(0.1, "it hangs");
    watchdog.watch([] {});
    try {
      watchdog.watch([] { throw std::runtime_error("a failure"); });
    } catch (const std::runtime_error&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(300));
      std::_Exit(kExitFinished);
    }
  };
  EXPECT_EXIT(call_and_idle(), ::testing::ExitedWithCode(kExitFinished), "");
}

}  // namespace
}  // namespace harrow
