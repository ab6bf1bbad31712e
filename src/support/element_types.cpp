#include "support/element_types.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace harrow {
namespace {

using enum ElementType;

struct Traits {
  ElementType type;
  const char* name;
  int onnx_code;
  size_t size;
  double lowest;
  double highest;
  /// For a floating-point type: the bits of its significand, and the exponent of its least value above 0.
  int digits = 0;
  int least_exponent = 0;
};

constexpr double kLargestFloat = std::numeric_limits<float>::max();
constexpr double kLargestDouble = std::numeric_limits<double>::max();

/// In the order of the enumeration. The 64-bit integers end at the last double that they hold.
constexpr std::array<Traits, 12> kTraits = {{
    {kFloat32, "float32", 1, 4, -kLargestFloat, kLargestFloat, 24, -149},
    {kFloat64, "float64", 11, 8, -kLargestDouble, kLargestDouble, 53, -1074},
    {kInt64, "int64", 7, 8, -0x1p63, 0x1p63 - 1024},
    {kUint8, "uint8", 2, 1, 0, 255},
    {kFloat16, "float16", 10, 2, -65504, 65504, 11, -24},
    {kInt8, "int8", 3, 1, -128, 127},
    {kInt16, "int16", 5, 2, -32768, 32767},
    {kInt32, "int32", 6, 4, -0x1p31, 0x1p31 - 1},
    {kUint16, "uint16", 4, 2, 0, 65535},
    {kUint32, "uint32", 12, 4, 0, 0x1p32 - 1},
    {kUint64, "uint64", 13, 8, 0, 0x1p64 - 2048},
    {kBool, "bool", 9, 1, 0, 1},
}};

const Traits& traits_of(ElementType type) {
  return kTraits.at(static_cast<size_t>(type));
}

template <typename Key, typename Member>
std::optional<ElementType> find_type(const Key& key, Member Traits::* member) {
  const auto* found = std::ranges::find(kTraits, key, member);
  return found == kTraits.end() ? std::nullopt : std::optional(found->type);
}

/// Rounds onto the values of `type`, with a function that rounds to whole numbers.
template <typename Round>
double round_with(ElementType type, double value, const Round& round) {
  const Traits& traits = traits_of(type);
  if (traits.digits > 0 && !std::isfinite(value)) return value;
  if (std::isnan(value)) return 0;
  value = std::clamp(value, traits.lowest, traits.highest);
  if (traits.digits == 0) return round(value);
  if (type == kFloat64 || value == 0) return value;
  const int spacing = std::max(std::ilogb(value) + 1 - traits.digits, traits.least_exponent);
  return std::ldexp(round(std::ldexp(value, -spacing)), spacing);
}

/// Calls `action` with a value of the C++ type that stands for `type`.
template <typename Action>
void with_type(ElementType type, const Action& action) {
  switch (type) {
    case kFloat32: return action(float{});
    case kFloat64: return action(double{});
    case kFloat16: return action(_Float16{});
    case kInt8: return action(std::int8_t{});
    case kInt16: return action(std::int16_t{});
    case kInt32: return action(std::int32_t{});
    case kInt64: return action(std::int64_t{});
    case kBool:
    case kUint8: return action(std::uint8_t{});
    case kUint16: return action(std::uint16_t{});
    case kUint32: return action(std::uint32_t{});
    case kUint64: return action(std::uint64_t{});
  }
}

}  // namespace

std::span<const ElementType> element_types() {
  static const auto types = [] {
    std::array<ElementType, kTraits.size()> all{};
    std::ranges::transform(kTraits, all.begin(), &Traits::type);
    return all;
  }();
  return types;
}

size_t element_size(ElementType type) {
  return traits_of(type).size;
}

bool is_real(ElementType type) {
  return traits_of(type).digits > 0;
}

const char* to_string(ElementType type) {
  return traits_of(type).name;
}

std::optional<ElementType> type_named(std::string_view name) {
  return find_type(name, &Traits::name);
}

int onnx_code(ElementType type) {
  return traits_of(type).onnx_code;
}

std::optional<ElementType> type_of_onnx_code(std::int64_t code) {
  return find_type(code, &Traits::onnx_code);
}

double nearest_value(ElementType type, double value) {
  if (type == kFloat32 && std::abs(value) <= std::numeric_limits<float>::max())
    return static_cast<float>(value);
  return round_with(type, value, [](double x) { return std::nearbyint(x); });
}

double value_above(ElementType type, double value) {
  if (type == kFloat32 && std::isfinite(value)) return float_above(value);
  return round_with(type, value, [](double x) { return std::ceil(x); });
}

double value_below(ElementType type, double value) {
  if (type == kFloat32 && std::isfinite(value)) return float_below(value);
  return round_with(type, value, [](double x) { return std::floor(x); });
}

void read_elements(ElementType type, const std::byte* elements, std::span<double> values) {
  with_type(type, [&](auto stored) {
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&stored, elements + i * sizeof stored, sizeof stored);
      values[i] = static_cast<double>(stored);
    }
  });
}

void write_elements(ElementType type, std::span<const double> values, std::byte* elements) {
  with_type(type, [&](auto stored) {
    using Stored = decltype(stored);
    for (size_t i = 0; i < values.size(); ++i) {
      const bool cast_rounds =
          std::is_same_v<Stored, float> && std::abs(values[i]) <= std::numeric_limits<float>::max();
      stored = static_cast<Stored>(cast_rounds ? values[i] : nearest_value(type, values[i]));
      std::memcpy(elements + i * sizeof stored, &stored, sizeof stored);
    }
  });
}

}  // namespace harrow
