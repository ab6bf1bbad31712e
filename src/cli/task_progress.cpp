#include "cli/task_progress.h"

#include <fmt/format.h>

#include "support/console.h"

namespace harrow::cli {
namespace {

constexpr double kPanelSeconds = 0.2;
constexpr double kLineSeconds = 5;

}  // namespace

TaskProgress::TaskProgress(const Options& options)
    : time_(options.time),
      quiet_(options.quiet),
      live_(!quiet_ && console::is_live()),
      next_show_(live_ ? 0 : kLineSeconds) {}

TaskProgress::~TaskProgress() {
  if (live_) console::panel({});
}

std::vector<Flag> TaskProgress::flags(std::vector<Flag> own) {
  own.push_back({"time", "SECONDS", "stop after this long, and keep what is done (default: no limit)"});
  return own;
}

bool TaskProgress::go_on(const std::string& state) {
  const double seconds = clock_.seconds();
  stopped_ = stopped_ || StopSignals::received() || (time_ && seconds >= *time_);
  if (stopped_ && live_) console::panel({});
  if (stopped_ || quiet_ || seconds < next_show_) return !stopped_;
  const std::string line = fmt::format("{:.0f} s: {}", seconds, state);
  live_ ? console::panel({line + " (Ctrl-C stops, and keeps what is done)"}) : console::line(line);
  next_show_ = seconds + (live_ ? kPanelSeconds : kLineSeconds);
  return true;
}

}  // namespace harrow::cli
