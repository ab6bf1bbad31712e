#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace harrow {

/// Later releases may add types.
enum class ElementType : std::uint8_t {
  kFloat32,
  kFloat64,
  kInt64,
  kUint8,
  kFloat16,
  kInt8,
  kInt16,
  kInt32,
  kUint16,
  kUint32,
  kUint64,
  kBool,
};

/// A named array, row-major, in the machine's byte order.
struct Tensor {
  std::string name;
  ElementType type = ElementType::kFloat32;
  std::vector<std::int64_t> shape;
  std::vector<std::byte> bytes;

  /// The elements as doubles; exact for the floating-point types.
  [[nodiscard]] std::vector<double> values() const;

  bool operator==(const Tensor&) const = default;
};

}  // namespace harrow
