#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "torch/aten.h"

namespace harrow {

/// A stepper's copies between host and device. Many arrays travel as one copy of 32-bit words through pinned
/// memory, and no call blocks. The device must have finished with one copy before the next in that direction
/// is prepared.
class Transfers {
 public:
  using Arrival = std::function<void(const at::Tensor& words)>;

  explicit Transfers(at::Device device) : device_(device) {}

  [[nodiscard]] at::Device device() const { return device_; }

  /// Room in the next upload, to be filled before the next call. `arrival` gets it as [rows][width].
  std::span<std::int32_t> stage(std::int64_t rows, std::int64_t width, Arrival arrival);
  /// `values` as one row, padded to whole words.
  template <typename T>
  void stage(std::span<const T> values, Arrival arrival) {
    const auto words =
        static_cast<std::int64_t>((values.size_bytes() + sizeof(std::int32_t) - 1) / sizeof(std::int32_t));
    if (words > 0)
      std::memcpy(stage(1, words, std::move(arrival)).data(), values.data(), values.size_bytes());
  }
  /// Copies what has been staged, if anything, and calls the arrivals in their order.
  void upload();

  /// Starts to copy `tensors`, whose elements have 32 bits.
  void download(const std::vector<at::Tensor>& tensors);
  /// Once that copy is complete: its next `count` elements.
  template <typename T>
  std::vector<T> take(std::int64_t count) {
    static_assert(sizeof(T) == sizeof(std::int32_t));
    std::vector<T> values(count);
    if (count > 0)
      std::memcpy(values.data(), downloaded_.data_ptr<std::int32_t>() + taken_, count * sizeof(T));
    taken_ += count;
    return values;
  }

  /// Since the last call.
  std::int64_t take_copies() { return std::exchange(copies_, 0); }

 private:
  struct Part {
    std::int64_t rows, width;
    Arrival arrival;
  };

  /// Keeps the first `used` words.
  void reserve(at::Tensor& buffer, std::int64_t words, std::int64_t used) const;

  at::Device device_;
  at::Tensor staged_, downloaded_;
  std::vector<Part> parts_;
  std::int64_t staged_words_ = 0;
  std::int64_t taken_ = 0;
  std::int64_t copies_ = 0;
};

}  // namespace harrow
