#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "data/columns.h"

namespace harrow {

/// The values that each input of one row may take, in the model's units.
struct Extent {
  std::vector<double> low, high;
  /// For a categorical input: it takes only these, which rise.
  std::map<std::uint32_t, std::vector<double>> values;

  [[nodiscard]] Range range(std::uint32_t input) const {
    const auto found = values.find(input);
    return {low[input], high[input], found == values.end() ? std::vector<double>() : found->second};
  }
  [[nodiscard]] std::vector<Bound> bounds() const {
    std::vector<Bound> all(low.size());
    for (std::uint32_t i = 0; i < all.size(); ++i) all[i] = {.input = i, .low = low[i], .high = high[i]};
    return all;
  }
  void set(std::uint32_t input, Range range) {
    low[input] = range.low;
    high[input] = range.high;
    values.erase(input);
    if (!range.values.empty()) values[input] = std::move(range.values);
  }
};

}  // namespace harrow
