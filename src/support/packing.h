#pragma once

#include <array>
#include <boost/pfr/core.hpp>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// Messages between ranks of one build. They take numbers, strings, and vectors, maps, optionals and plain
// structs of those. A small whole number takes one byte.
namespace harrow {

class Packer {
 public:
  template <typename... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

  [[nodiscard]] std::string message() && { return std::move(bytes_); }

 private:
  template <typename T>
  void put(const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      auto rest = static_cast<std::uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse): get() undoes it
      for (; rest > INT8_MAX; rest >>= 7) bytes_ += static_cast<char>(rest | 0x80);
      bytes_ += static_cast<char>(rest);
    } else if constexpr (std::is_floating_point_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      put(value.size());
      bytes_ += value;
    } else if constexpr (std::is_same_v<T, std::vector<std::byte>>) {
      put(std::string_view(reinterpret_cast<const char*>(value.data()), value.size()));
    } else if constexpr (requires { value.has_value(); }) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (requires { value.begin(); }) {
      put(value.size());
      for (const auto& one : value) put(one);
    } else if constexpr (requires { value.second; }) {
      (*this)(value.first, value.second);
    } else {
      boost::pfr::for_each_field(value, [this](const auto& member) { put(member); });
    }
  }

  std::string bytes_;
};

/// Reads what a Packer has written, in the same order.
class Unpacker {
 public:
  /// `message` must outlive it, and any string_view that it gives.
  explicit Unpacker(std::string_view message) : rest_(message) {}

  template <typename... T>
  void operator()(T&... values) {
    (get(values), ...);
  }

  template <typename T>
  T next() {
    T value{};
    get(value);
    return value;
  }

 private:
  std::string_view take(size_t bytes) {
    if (bytes > rest_.size()) throw std::length_error("read past the end of a message");
    return std::exchange(rest_, rest_.substr(bytes)).substr(0, bytes);
  }

  template <typename T>
  void get(std::optional<T>& value) {
    value = next<bool>() ? std::optional(next<T>()) : std::nullopt;
  }

  template <typename T>
  void get(std::vector<T>& values) {
    values.resize(next<size_t>());
    for (T& one : values) get(one);
  }

  void get(std::vector<std::byte>& bytes) {
    const std::string_view text = take(next<size_t>());
    const auto* first = reinterpret_cast<const std::byte*>(text.data());
    bytes.assign(first, first + text.size());
  }

  template <typename T, size_t kCount>
  void get(std::array<T, kCount>& values) {
    next<size_t>();
    for (T& one : values) get(one);
  }

  template <typename Key, typename T>
  void get(std::map<Key, T>& values) {
    values.clear();
    for (auto left = next<size_t>(); left > 0; --left) get(values[next<Key>()]);
  }

  template <typename T>
  void get(T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      std::uint64_t number = 0;
      for (std::uint64_t shift = 0, byte = 0x80; byte > INT8_MAX; shift += 7) {
        byte = static_cast<std::uint8_t>(take(1)[0]);
        number |= (byte & INT8_MAX) << shift;
      }
      value = static_cast<T>(number);
    } else if constexpr (std::is_floating_point_v<T>) {
      take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      value = take(next<size_t>());
    } else {
      boost::pfr::for_each_field(value, [this](auto& member) { get(member); });
    }
  }

  std::string_view rest_;
};

template <typename T>
std::string packed(const T& value) {
  Packer packer;
  packer(value);
  return std::move(packer).message();
}

template <typename T>
T unpacked(std::string_view message) {
  return Unpacker(message).next<T>();
}

}  // namespace harrow
