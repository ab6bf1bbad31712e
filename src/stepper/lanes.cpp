#include "stepper/lanes.h"

namespace harrow {
namespace {

template <typename T, typename NumberIn>
void trim(Table<T>& table, std::span<const Lane> lanes, size_t spare, const NumberIn& number_in) {
  if (table.count() < 2 * lanes.size() + spare) return;
  std::vector<bool> named(table.size(), false);
  for (const Lane& lane : lanes) {
    if (number_in(lane) != kNoEntry) named[number_in(lane)] = true;
  }
  table.keep_only(named);
}

}  // namespace

int Lanes::view_at(const Lane& lane, int step) const {
  const auto count = static_cast<std::uint32_t>(views.size() / inputs);
  const std::uint32_t drawn = lane.random.word(inputs + Lane::kViewsCounter + step) % (2 * count);
  return drawn < count ? static_cast<int>(drawn) : 0;
}

void Lanes::trim_tables(size_t spare) {
  trim(boxes, all, spare, [](const Lane& lane) { return lane.box; });
  trim(margin_functions, all, spare, [](const Lane& lane) { return lane.margin_function; });
  trim(seeds, all, spare, [](const Lane& lane) { return lane.start.seed; });
  trim(spreads, all, spare, [](const Lane& lane) { return lane.spreads; });
}

}  // namespace harrow
