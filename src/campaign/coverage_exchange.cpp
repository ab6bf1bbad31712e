#include "campaign/coverage_exchange.h"

#include <algorithm>
#include <functional>

namespace harrow {

void CoverageExchange::lay_out(const std::map<int, std::int64_t>& cells, bool on_device) {
  size_t all = 0;
  for (const auto& [group, count] : cells) all += count;
  cells_.resize(all);
  const std::span<std::uint8_t> device =
      on_device ? collectives_.place_on_device(cells_) : std::span<std::uint8_t>();
  for (size_t first = 0; const auto& [group, count] : cells) {
    places_[group] = std::span(cells_).subspan(first, count);
    if (!device.empty()) worker_.share_coverage(group, device.subspan(first, count));
    first += count;
  }
  add_own();
}

void CoverageExchange::add_own() {
  for (const auto& [group, place] : places_) {
    if (const CoverageMap& map = worker_.coverage(group); map.size() == place.size())
      std::ranges::transform(map.cells(), place, place.begin(), std::bit_or());
  }
}

void CoverageExchange::start() {
  add_own();
  if (!cells_.empty()) collectives_.start_max(cells_);
}

void CoverageExchange::apply() {
  for (const auto& [group, place] : places_) {
    if (CoverageMap& map = worker_.coverage(group); map.size() == place.size()) map.merge(place);
  }
  covered_ = std::ranges::count(cells_, 1);
}

}  // namespace harrow
