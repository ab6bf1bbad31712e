#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace harrow {

/// Packs plain values into a buffer that another rank of the same build reads with ByteReader.
class ByteWriter {
 public:
  explicit ByteWriter(std::span<std::byte> buffer) : rest_(buffer) {}

  [[nodiscard]] size_t room() const { return rest_.size(); }

  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void write(std::span<const T> values) {
    if (values.size_bytes() > rest_.size()) throw std::length_error("wrote past the end of a buffer");
    if (!values.empty()) std::memcpy(rest_.data(), values.data(), values.size_bytes());
    rest_ = rest_.subspan(values.size_bytes());
  }

 private:
  std::span<std::byte> rest_;
};

class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> buffer) : rest_(buffer) {}

  [[nodiscard]] size_t left() const { return rest_.size(); }

  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void read(std::span<T> values) {
    if (values.size_bytes() > rest_.size()) throw std::length_error("read past the end of a buffer");
    if (!values.empty()) std::memcpy(values.data(), rest_.data(), values.size_bytes());
    rest_ = rest_.subspan(values.size_bytes());
  }

 private:
  std::span<const std::byte> rest_;
};

/// vector::insert goes byte by byte unless it is fully optimized.
inline void append_bytes(std::vector<std::byte>& bytes, std::span<const std::byte> more) {
  bytes.resize(bytes.size() + more.size());
  if (!more.empty()) std::memcpy(&bytes[bytes.size() - more.size()], more.data(), more.size());
}

/// Plain values as a message between ranks, and back.
template <typename T>
std::string bytes_of(std::span<const T> values) {
  std::string text(values.size_bytes(), '\0');
  ByteWriter(std::as_writable_bytes(std::span(text))).write(values);
  return text;
}

template <typename T>
std::vector<T> values_in(const std::string& text) {
  std::vector<T> values(text.size() / sizeof(T));
  ByteReader(std::as_bytes(std::span(text))).read(std::span(values));
  return values;
}

}  // namespace harrow
