#include "region/transform.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <sstream>

#include "harrow/error.h"
#include "support/text.h"

namespace harrow {
namespace {

/// Narrower than DeepHunter's, which can change what a digit is.
constexpr TransformLimits kUsual{{0.08F, 0.2F, 1, 0.1F, 0.1F, 0.1F, 0.2F, 15}};
constexpr TransformLimits kWidest{{1, 1, 16, 1, 1, 0.9F, 2, 180}};

void read_limit(std::string_view item, TransformLimits& limits) {
  const size_t equals = item.find('=');
  const std::string name = lowercase(trim(item.substr(0, equals)));
  bool known = false;
  for (size_t parameter = 0; parameter < Transform::kCount; ++parameter) {
    if (name != Transform::kNames[parameter] && item != "all") continue;
    known = true;
    const double limit = equals == std::string_view::npos
                             ? kUsual.most[parameter]
                             : parse_number(trim(item.substr(equals + 1))).value_or(-1);
    if (limit < 0 || std::min(limit, 1e9) > kWidest.most[parameter] + 1e-6) {
      throw InputError(
          fmt::format("expected a {} from 0 to {}, found {}", name, kWidest.most[parameter], excerpt(item)));
    }
    limits.most[parameter] = static_cast<float>(limit);
  }
  if (!known) {
    throw InputError(
        fmt::format("expected all, none, or some of brightness, contrast, blur, translation, scale, "
                    "shear and rotation, found {}",
                    excerpt(item)));
  }
}

std::vector<double> warped(const std::vector<double>& shades, const Frame& frame,
                           const Transform& transform) {
  const auto& amounts = transform.amounts;
  const auto last_row = static_cast<double>(frame.height - 1);
  const auto last_column = static_cast<double>(frame.width - 1);
  const double angle = amounts[Transform::kRotation] * std::numbers::pi / 180;
  const double cosine = std::cos(angle) / (1.0 + amounts[Transform::kScale]);
  const double sine = std::sin(angle) / (1.0 + amounts[Transform::kScale]);
  std::vector<double> result(shades.size());
  for (std::int64_t row = 0; row < frame.height; ++row) {
    const double y = static_cast<double>(row) - last_row / 2 - amounts[Transform::kDown] * (last_row + 1);
    for (std::int64_t column = 0; column < frame.width; ++column) {
      const double x =
          static_cast<double>(column) - last_column / 2 - amounts[Transform::kAcross] * (last_column + 1);
      const double down = cosine * y - sine * x;
      const double across = cosine * x + sine * y - amounts[Transform::kShear] * down;
      const double from_row = std::clamp(down + last_row / 2, 0.0, last_row);
      const double from_column = std::clamp(across + last_column / 2, 0.0, last_column);
      const auto top = static_cast<std::int64_t>(from_row);
      const auto left = static_cast<std::int64_t>(from_column);
      for (std::int64_t channel = 0; channel < frame.channels; ++channel) {
        const auto along = [&](std::int64_t line) {
          const double first = shades[frame.index(channel, line, left)];
          const double second = shades[frame.index(channel, line, std::min(left + 1, frame.width - 1))];
          return first + (second - first) * (from_column - static_cast<double>(left));
        };
        const double upper = along(top);
        result[frame.index(channel, row, column)] =
            upper +
            (along(std::min(top + 1, frame.height - 1)) - upper) * (from_row - static_cast<double>(top));
      }
    }
  }
  return result;
}

/// A Gaussian blur, cut off at three deviations, along an axis of `length` whose neighbours lie `stride`
/// apart.
std::vector<double> blurred(const std::vector<double>& shades, double deviation, std::int64_t length,
                            std::int64_t stride) {
  const auto reach = static_cast<std::int64_t>(std::ceil(3 * deviation));
  std::vector<double> weights;
  for (std::int64_t tap = -reach; tap <= reach; ++tap)
    weights.push_back(std::exp(-static_cast<double>(tap * tap) / (2 * deviation * deviation)));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> result(shades.size());
  std::vector<double> padded((length + 2 * reach) * stride);
  for (std::int64_t first = 0; first < std::ssize(shades); first += length * stride) {
    for (std::int64_t i = 0; i < length + 2 * reach; ++i)
      std::copy_n(&shades[first + std::clamp<std::int64_t>(i - reach, 0, length - 1) * stride], stride,
                  &padded[i * stride]);
    for (std::int64_t tap = 0; tap <= 2 * reach; ++tap) {
      const double weight = weights[tap] / total;
      for (std::int64_t i = 0; i < length * stride; ++i)
        result[first + i] += weight * padded[tap * stride + i];
    }
  }
  return result;
}

}  // namespace

TransformLimits TransformLimits::parse(std::string_view text) {
  TransformLimits limits;
  std::istringstream items(lowercase(text));
  for (std::string item; std::getline(items, item, ',');) {
    if (trim(item) != "none") read_limit(trim(item), limits);
  }
  return limits;
}

std::vector<size_t> TransformLimits::free() const {
  std::vector<size_t> parameters;
  for (size_t parameter = 0; parameter < most.size(); ++parameter) {
    if (most[parameter] > 0) parameters.push_back(parameter);
  }
  return parameters;
}

bool TransformLimits::admit(const Transform& transform) const {
  for (size_t parameter = 0; parameter < most.size(); ++parameter) {
    const float amount = transform.amounts[parameter];
    const bool within = least(parameter) <= amount && amount <= most[parameter];  // which NaN is not
    if (!within) return false;
  }
  return true;
}

std::vector<double> transformed(std::vector<double> shades, const Frame& frame, const Transform& transform) {
  const auto& amounts = transform.amounts;
  if (std::any_of(amounts.begin() + Transform::kAcross, amounts.end(),
                  [](float amount) { return amount != 0; }))
    shades = warped(shades, frame, transform);
  if (const double deviation = amounts[Transform::kBlur]; deviation > 0) {
    const std::int64_t pixel = frame.channels_last ? frame.channels : 1;
    shades =
        blurred(blurred(shades, deviation, frame.width, pixel), deviation, frame.height, frame.width * pixel);
  }
  const double mean = std::accumulate(shades.begin(), shades.end(), 0.0) / static_cast<double>(shades.size());
  for (double& shade : shades) {
    shade = std::clamp(
        shade + (shade - mean) * amounts[Transform::kContrast] + amounts[Transform::kBrightness], 0.0, 1.0);
  }
  return shades;
}

}  // namespace harrow
