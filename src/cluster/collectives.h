#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace harrow {

/// Operations that every rank starts in the same order and with the same sizes. Starting one never blocks.
/// Its buffers must stay untouched until finished() has said yes. Failures throw MachineError.
class Collectives {
 public:
  Collectives() = default;
  Collectives(const Collectives&) = delete;
  Collectives& operator=(const Collectives&) = delete;
  virtual ~Collectives() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Replaces each byte with its maximum over the ranks.
  virtual void start_max(std::span<std::uint8_t> bytes) = 0;

  /// Device memory that stands for `bytes`, and starts as zeros; empty where there is none. From now on,
  /// start_max(bytes) reduces that memory in place, and merges the result into `bytes`. What is in `bytes`
  /// alone travels one call later. The memory lasts until the next call of this.
  virtual std::span<std::uint8_t> place_on_device(std::span<std::uint8_t> /*bytes*/) { return {}; }

  /// Moves the operations along, and says whether all that were started are complete.
  virtual bool finished() = 0;

  /// Takes the operations off the device for good, where they would wait for a lost rank and block all that
  /// frees memory there. Any thread may call this, also more than once.
  virtual void abandon() {}
};

}  // namespace harrow
