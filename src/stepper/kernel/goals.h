#pragma once

#include <cstddef>
#include <vector>

#include "stepper/lanes.h"

namespace harrow::kernel {

/// The margin functions and the boxes' constraints of some Lanes, as Job::goals has them.
struct Goals {
  explicit Goals(const Lanes& lanes);

  std::vector<std::byte> bytes;
  int box_entries = 0;
};

}  // namespace harrow::kernel
