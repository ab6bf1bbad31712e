#pragma once

#include <stdexcept>

namespace harrow {

/// A file or an option is at fault. The text reads `FILE:LINE: cause`, with the mend where there is one.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The machine failed: disk, memory, device, or another rank.
class MachineError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace harrow
