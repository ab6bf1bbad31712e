#include "support/tensors.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace harrow {

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) count = std::numeric_limits<std::int64_t>::max();
  }
  return count;
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

std::string to_string(const Shape& shape) {
  std::string sizes;
  for (const std::int64_t size : shape) sizes += (sizes.empty() ? "" : ",") + std::to_string(size);
  return "[" + sizes + "]";
}

Tensor make_tensor(std::string name, ElementType type, Shape shape, std::span<const double> values) {
  Tensor tensor{std::move(name), type, std::move(shape),
                std::vector<std::byte>(values.size() * element_size(type))};
  write_elements(type, values, tensor.bytes.data());
  return tensor;
}

std::vector<double> Tensor::values() const {
  std::vector<double> result(bytes.size() / element_size(type));
  read_elements(type, bytes.data(), result);
  return result;
}

Tensor word_tensor(std::string name, std::uint64_t word) {
  const auto bytes = std::as_bytes(std::span(&word, 1));
  return {std::move(name), ElementType::kUint64, {}, {bytes.begin(), bytes.end()}};
}

std::uint64_t word_in(const Tensor& tensor) {
  std::uint64_t word = 0;
  std::copy_n(tensor.bytes.begin(), std::min(tensor.bytes.size(), sizeof word),
              reinterpret_cast<std::byte*>(&word));
  return word;
}

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

size_t bytes_in(std::span<const Tensor> tensors) {
  size_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.bytes.size();
  return bytes;
}

std::vector<double> flatten(std::span<const Tensor> tensors) {
  if (tensors.size() == 1) return tensors[0].values();
  std::vector<double> all;
  for (const Tensor& tensor : tensors) {
    const std::vector<double> values = tensor.values();
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

std::vector<double> point_of(std::span<const Tensor> inputs) {
  std::vector<double> point = flatten(inputs);
  for (double& value : point) value = std::isnan(value) ? kMissing : value;
  return point;
}

bool sum_to_one(std::span<const double> values) {
  constexpr double kRounding = 0.02;  // enough for 8-bit outputs
  return values.size() > 1 && std::ranges::min(values) >= 0 &&
         std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < kRounding;
}

}  // namespace harrow
