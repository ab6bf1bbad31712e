#include "support/tensors.h"

#include <fmt/ranges.h>

#include <cstring>
#include <limits>
#include <stdexcept>

namespace harrow {
namespace {

/// Calls `action` with a value of the C++ type that stands for `type`.
template <typename Action>
auto with_type(ElementType type, const Action& action) {
  switch (type) {
    case ElementType::kFloat32: return action(float{});
    case ElementType::kFloat64: return action(double{});
    case ElementType::kInt64: return action(std::int64_t{});
    case ElementType::kUint8: return action(std::uint8_t{});
  }
  throw std::logic_error("unknown element type");
}

}  // namespace

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) count = std::numeric_limits<std::int64_t>::max();
  }
  return count;
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape, ","));
}

size_t element_size(ElementType type) {
  return with_type(type, [](auto element) { return sizeof element; });
}

const char* to_string(ElementType type) {
  switch (type) {
    case ElementType::kFloat32: return "float32";
    case ElementType::kFloat64: return "float64";
    case ElementType::kInt64: return "int64";
    case ElementType::kUint8: return "uint8";
  }
  throw std::logic_error("unknown element type");
}

Tensor make_tensor(std::string name, ElementType type, Shape shape, std::span<const double> values) {
  Tensor tensor{std::move(name), type, std::move(shape), {}};
  tensor.bytes.resize(values.size() * element_size(type));
  with_type(type, [&](auto element) {
    for (size_t i = 0; i < values.size(); ++i) {
      element = static_cast<decltype(element)>(values[i]);
      std::memcpy(&tensor.bytes[i * sizeof element], &element, sizeof element);
    }
  });
  return tensor;
}

std::vector<double> Tensor::values() const {
  std::vector<double> result(bytes.size() / element_size(type));
  with_type(type, [&](auto element) {
    for (size_t i = 0; i < result.size(); ++i) {
      std::memcpy(&element, &bytes[i * sizeof element], sizeof element);
      result[i] = static_cast<double>(element);
    }
  });
  return result;
}

std::vector<double> flatten(std::span<const Tensor> tensors) {
  std::vector<double> all;
  for (const Tensor& tensor : tensors) {
    const std::vector<double> values = tensor.values();
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

}  // namespace harrow
