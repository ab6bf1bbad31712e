#pragma once

#include "engine/benchmark.h"
#include "stepper/pace.h"

namespace harrow {

/// Times whole chunks, as a search runs them at the pace of `request`, for about `seconds`.
Speed measure_chunks(Engine& engine, const PaceRequest& request, double seconds);

}  // namespace harrow
