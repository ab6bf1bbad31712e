#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "campaign/stop_signals.h"
#include "cli/arguments.h"
#include "support/stopwatch.h"

namespace harrow::cli {

/// The budget and the progress display of a command that works through a run's findings.
class TaskProgress {
 public:
  /// Goes by `--time` and `--quiet`.
  explicit TaskProgress(const Options& options);
  TaskProgress(const TaskProgress&) = delete;
  TaskProgress& operator=(const TaskProgress&) = delete;
  ~TaskProgress();

  /// `own`, and that `--time`.
  static std::vector<Flag> flags(std::vector<Flag> own);

  /// Call it before each step. Shows `state` if that is due, and returns false once the time is up or a
  /// signal has come.
  bool go_on(const std::string& state);

  /// Whether go_on() has returned false. The command is then resumable.
  [[nodiscard]] bool was_stopped() const { return stopped_; }

 private:
  StopSignals signals_;
  Stopwatch clock_;
  std::optional<double> time_;
  bool quiet_;
  bool live_;
  double next_show_;
  bool stopped_ = false;
};

}  // namespace harrow::cli
