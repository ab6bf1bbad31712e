#pragma once

#include <functional>

#include "campaign/digest.h"
#include "simulation/pretend_worker.h"

namespace harrow::simulation {

/// Runs the product's own scheduler, ledger, exchange and epochs on all ranks of the `world`'s scenario, in
/// one thread and in simulated time. `watch`, unless null, sees each epoch's digest.
Outcome simulate(World& world, const std::function<void(const Digest&)>& watch = nullptr);

}  // namespace harrow::simulation
