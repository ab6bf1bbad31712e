#pragma once

#include <memory>

#include "diff/backends/backend_choice.h"
#include "records/worker.h"
#include "spec/instances.h"

namespace harrow::diff {

/// The worker that tests back ends against each other. `plan` must be settled, and outlive it.
std::unique_ptr<Worker> make_diff_worker(std::vector<Instance> rows, const DiffPlan& plan,
                                         const std::vector<BackendChoice>& backends,
                                         const RandomStream& stream);

}  // namespace harrow::diff
