#pragma once

#include <thread>

namespace harrow {

/// While it exists, a terminal shows that the run is loading, and for how long it has been. A large model
/// takes seconds in calls that report nothing.
class LoadingDisplay {
 public:
  /// `seconds` have passed before.
  LoadingDisplay(bool is_shown, double seconds);

 private:
  std::jthread thread_;
};

}  // namespace harrow
