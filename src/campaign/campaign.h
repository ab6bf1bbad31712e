#pragma once

#include "campaign/attempt.h"
#include "campaign/budget.h"
#include "campaign/rank_resources.h"
#include "campaign/sequel.h"
#include "records/worker.h"
#include "store/summary.h"

namespace harrow {

/// Collective. Drives `worker` until the budget is spent, no row is open, or a signal asks for a stop; then
/// saves and merges. If any rank fails, all save what they can and throw its MachineError.
/// `sequel` may be null.
Totals run_campaign(const RankResources& resources, Worker& worker, Attempt& attempt, const Budget& budget,
                    const Plan& plan, const Sequel* sequel = nullptr);

}  // namespace harrow
