#include "schedule/standings.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace harrow {
namespace {

float bin_of(float gap) {
  return std::sqrt(gap) * (Standings::kBins - 1);
}

}  // namespace

void Standings::add(float gap, float part) {
  for (auto bin = static_cast<size_t>(bin_of(gap)) + 1; bin <= kBins; ++bin) before[bin] += part;
}

Standings& Standings::operator+=(const Standings& other) {
  std::ranges::transform(before, other.before, before.begin(), std::plus());
  return *this;
}

Standings& Standings::operator-=(const Standings& other) {
  std::ranges::transform(before, other.before, before.begin(), std::minus());
  return *this;
}

float Standings::place_of(float gap) const {
  const float where = bin_of(gap);
  const auto bin = static_cast<size_t>(where);
  return std::max(std::lerp(before[bin], before[bin + 1], where - std::floor(where)), 0.0F);
}

double Standings::weight() const {
  const float gainers = before[kBins - 1];
  return kFront * std::log1p(gainers / kFront) + (rows() - gainers) * weight_at(gainers);
}

}  // namespace harrow
