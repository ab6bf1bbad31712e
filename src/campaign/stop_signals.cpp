#include "campaign/stop_signals.h"

#include <atomic>

namespace harrow {
namespace {

std::atomic<bool> stop_asked = false;
static_assert(std::atomic<bool>::is_always_lock_free);

void ask_for_stop(int /*signal*/) {
  stop_asked = true;
}

}  // namespace

StopSignals::StopSignals() {
  struct sigaction action{};
  action.sa_handler = ask_for_stop;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) ::sigaction(kSignals[i], &action, &earlier_[i]);
}

StopSignals::~StopSignals() {
  for (size_t i = 0; i < kSignals.size(); ++i) ::sigaction(kSignals[i], &earlier_[i], nullptr);
  if (earlier_[0].sa_handler != ask_for_stop) stop_asked = false;  // the outermost one
}

bool StopSignals::received() {
  return stop_asked;
}

}  // namespace harrow
