// The kernels in which each lane reads other slots. They leave their results live.

#include <algorithm>

#include "engine/simd/indexing.h"
#include "engine/simd/kernels.h"

namespace harrow::simd {
namespace {

/// One lane's view of the table that an index goes with.
struct LaneTable {
  const Lookup& lookup;
  const Arena& arena;
  int lane;
  std::int64_t number;

  [[nodiscard]] std::int64_t place_of(std::int64_t entry, int column) const {
    return (number * lookup.function.size + entry) * lookup.width + column;
  }
  [[nodiscard]] float at(std::int64_t entry, int column) const {
    const std::int64_t place = place_of(entry, column);
    return lookup.function.tables ? (*lookup.function.tables)[place]
                                  : arena.value(lookup.tables[place])[lane];
  }
};

void add_to_gradient(const Arena& arena, int slot, int lane, float part) {
  arena.gradient(slot)[lane] += part;
  arena.live[slot + arena.gradient_offset] = true;
}

}  // namespace

void run_by_lanes(const Lookup& lookup, const Arena& arena) {
  for (int index = 0; index < std::ssize(lookup.indices); ++index) {
    const int first = lookup.target + index * lookup.width;
    for (int lane = 0; lane < arena.lanes; ++lane) {
      const LaneTable table{lookup, arena, lane, index / lookup.count};
      const std::int64_t entry = lookup.function.entry_at(arena.value(lookup.indices[index])[lane]);
      for (int column = 0; column < lookup.width; ++column)
        arena.value(first + column)[lane] = table.at(entry, column);
    }
    std::fill_n(arena.live + first, lookup.width, true);
  }
}

void run_by_lanes(const Gradient<Lookup>& gradient, const Arena& arena) {
  const Lookup& lookup = gradient.of;

  for (int index = 0; index < std::ssize(lookup.indices); ++index) {
    for (int lane = 0; lane < arena.lanes; ++lane) {
      const LaneTable table{lookup, arena, lane, index / lookup.count};
      const std::int64_t entry = lookup.function.entry_at(arena.value(lookup.indices[index])[lane]);
      const float width = lookup.kink == kNoKink ? 0 : arena.width(lookup.kink)[lane];
      const auto [below, above] = entries_around(lookup.function, entry, width);
      float rise = 0;
      for (int column = 0; column < lookup.width; ++column) {
        const float incoming = arena.gradient(lookup.target + index * lookup.width + column)[lane];
        if (above > below) rise += incoming * (table.at(above, column) - table.at(below, column));
        if (!lookup.tables.empty())
          add_to_gradient(arena, lookup.tables[table.place_of(entry, column)], lane, incoming);
      }
      if (above > below)
        add_to_gradient(arena, lookup.indices[index], lane, rise / static_cast<float>(above - below));
    }
  }
}

void run_by_lanes(const Rank& rank, const Arena& arena) {
  Ranking ranking(rank.rows.ends[0]);
  for (int row = 0; row < rank.rows.size(); ++row) {
    const int first = rank.target + row * rank.count;
    for (int lane = 0; lane < arena.lanes; ++lane) {
      ranking.find(rank.count,
                   [&](int i) { return arena.value(rank.rows.sources[rank.rows.begin(row) + i])[lane]; });
      for (int i = 0; i < rank.count; ++i) arena.value(first + i)[lane] = ranking.index_in(i);
    }
    std::fill_n(arena.live + first, rank.count, true);
  }
}

}  // namespace harrow::simd
