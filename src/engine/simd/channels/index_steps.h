#pragma once

#include "engine/simd/channels/tape.h"

// The operations whose places in memory depend on values. Each writes its steps, and returns its result.
namespace harrow::simd::channels {

View write_lookup(Tape& tape, const op::Lookup& lookup, const View& indices, const View& tables, int kink);
View write_ranking(Tape& tape, const View& values, const Shape& shape);

}  // namespace harrow::simd::channels
