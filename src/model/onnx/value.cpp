#include "model/onnx/value.h"

#include <algorithm>
#include <cmath>

#include "support/limits.h"

namespace harrow {

Value Value::of(Shape shape, std::vector<float> values) {
  require(element_count(shape) == std::ssize(values), "a constant does not fill its shape");
  return {.shape = std::move(shape), .reals = share(std::move(values))};
}

Value Value::of(Shape shape, Integers values) {
  require(element_count(shape) == std::ssize(values), "a constant does not fill its shape");
  return {.shape = std::move(shape), .integers = std::make_shared<const Integers>(std::move(values))};
}

Floats Value::as_reals() const {
  require(constant(), "an operand that must be constant depends on the input");
  if (reals) return reals;
  require(integers != nullptr, "a sequence where a tensor must be");
  std::vector<float> converted;
  for (const std::int64_t integer : *integers) converted.push_back(static_cast<float>(integer));
  return share(std::move(converted));
}

Integers Value::as_integers() const {
  if (integers) return *integers;
  Integers converted;
  const Floats values = as_reals();
  for (const float real : *values) {
    require(std::abs(real) < 0x1p62F, "{} is no integer", real);
    converted.push_back(static_cast<std::int64_t>(real));
  }
  return converted;
}

float Value::as_scalar() const {
  require(size() == 1, "expected one number, found shape {}", to_string(shape));
  return as_reals()->front();
}

std::int64_t Value::as_integer() const {
  require(size() == 1, "expected one number, found shape {}", to_string(shape));
  return as_integers().front();
}

Integers codes_of(const std::vector<std::string>& strings, const StringCodes& codes) {
  Integers numbers;
  for (const std::string& text : strings) {
    require(codes.contains(text), "strings that no input is compared with");
    numbers.push_back(codes.at(text));
  }
  return numbers;
}

Integers nibbles_of(const Integers& bytes) {
  Integers halves;
  for (const std::int64_t byte : bytes) halves.insert(halves.end(), {byte & 15, (byte >> 4) & 15});
  return halves;
}

Shape part_of(const Shape& shape, size_t begin, size_t end) {
  end = std::min(end, shape.size());
  return {shape.begin() + static_cast<std::ptrdiff_t>(std::min(begin, end)),
          shape.begin() + static_cast<std::ptrdiff_t>(end)};
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void check_shape(const Shape& shape) {
  require(shape.size() <= limits::kRank, "more axes than the limit of {}", limits::kRank);
  const auto in_range = [](std::int64_t size) { return size >= 0 && size <= limits::kElements; };
  Shape nonzero = shape;
  std::erase(nonzero, 0);
  if (std::ranges::all_of(shape, in_range) && in_range(element_count(nonzero))) return;
  throw Unsupported(fmt::format("shape {} is negative or past the limit of {} elements", to_string(shape),
                                limits::kElements));
}

size_t normalize_axis(std::int64_t axis, std::int64_t rank) {
  require(axis >= -rank && axis < rank, "axis {} is outside a tensor of rank {}", axis, rank);
  return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

}  // namespace harrow
