#pragma once

#include <span>

#include "engine/engine.h"
#include "search/row.h"

namespace harrow {

/// How far a margin from a coarse pass may be off, by one long step from the centre of each of these `rows`.
/// It is infinite where coarse steps are not to be trusted at all.
float measure_coarse_error(Engine& engine, std::span<Row* const> rows);

}  // namespace harrow
