#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "data/frame.h"

namespace harrow {

/// What is done to an original image, in total. All zeros do nothing. docs/search.md gives the units.
struct Transform {
  enum Parameter : std::uint8_t {
    kBrightness,
    kContrast,
    kBlur,
    kAcross,
    kDown,
    kScale,
    kShear,
    kRotation,
    kCount
  };
  /// By parameter. Translation has two.
  static constexpr std::array<const char*, kCount> kNames = {
      "brightness", "contrast", "blur", "translation", "translation", "scale", "shear", "rotation"};

  std::array<float, kCount> amounts{};

  [[nodiscard]] bool is_identity() const { return *this == Transform{}; }
  bool operator==(const Transform&) const = default;
};

/// How far each parameter may be from 0. Blur is never negative.
struct TransformLimits {
  std::array<float, Transform::kCount> most{};

  /// `none`, `all`, or names with commas between them, each with `=LIMIT` or its default. Throws InputError
  /// with the cause alone.
  static TransformLimits parse(std::string_view text);

  [[nodiscard]] float least(size_t parameter) const {
    return parameter == Transform::kBlur ? 0 : -most[parameter];
  }
  /// The parameters that may move.
  [[nodiscard]] std::vector<size_t> free() const;
  [[nodiscard]] bool admit(const Transform& transform) const;
};

/// Warps an image of shades about its middle, with its edge carried outward, and then changes its blur,
/// contrast and brightness. The result lies from 0 to 1.
std::vector<double> transformed(std::vector<double> shades, const Frame& frame, const Transform& transform);

}  // namespace harrow
