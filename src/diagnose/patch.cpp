#include "diagnose/patch.h"

#include <fmt/format.h>

#include <algorithm>

namespace harrow {
namespace {

/// Neighbours are half a side apart.
std::vector<std::int64_t> starts_along(std::int64_t length, std::int64_t side) {
  std::vector<std::int64_t> starts;
  for (std::int64_t start = 0; start < length - side; start += std::max<std::int64_t>(side / 2, 1))
    starts.push_back(start);
  starts.push_back(length - side);
  return starts;
}

}  // namespace

std::vector<size_t> Patch::inputs(const Frame& frame) const {
  std::vector<size_t> indices;
  indices.reserve(frame.channels * height * width);
  for (std::int64_t channel = 0; channel < frame.channels; ++channel) {
    for (std::int64_t row = top; row < top + height; ++row) {
      for (std::int64_t column = left; column < left + width; ++column)
        indices.push_back(frame.index(channel, row, column));
    }
  }
  return indices;
}

std::string Patch::name() const {
  return fmt::format("rows {} to {}, columns {} to {}", top, top + height - 1, left, left + width - 1);
}

std::vector<Patch> patches_of(const Frame& frame, std::int64_t part) {
  const std::int64_t height = (frame.height + part - 1) / part;
  const std::int64_t width = (frame.width + part - 1) / part;
  std::vector<Patch> patches;
  for (const std::int64_t top : starts_along(frame.height, height)) {
    for (const std::int64_t left : starts_along(frame.width, width))
      patches.push_back({top, left, height, width});
  }
  return patches;
}

}  // namespace harrow
