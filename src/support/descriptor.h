#pragma once

#include <unistd.h>

#include <utility>

namespace harrow {

/// Owns a file descriptor. A negative one, as a failed open() returns, counts as none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }
  /// Gives it up without closing it.
  void release() { number_ = -1; }

 private:
  int number_;
};

}  // namespace harrow
