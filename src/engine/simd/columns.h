#pragma once

#include <cstddef>
#include <span>

// Copies between a tile's [element][lane] and one array for each lane. Each takes many lanes at once, as one
// lane alone touches as many cache lines as all of them.
namespace harrow::simd {

/// `arrays` has `count` elements for each of the tile's lanes, or null for one that stays as it is.
void write_columns(std::span<const float* const> arrays, size_t count, float* tile);

struct ColumnCopy {
  /// The lane's first element in a tile.
  const float* column;
  float* array;
};

void read_columns(std::span<const ColumnCopy> copies, size_t count, size_t tile_lanes);

}  // namespace harrow::simd
