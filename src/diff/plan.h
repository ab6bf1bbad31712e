#pragma once

#include <string>
#include <vector>

#include "diff/backends/backend_choice.h"
#include "spec/instances.h"

// What a run of `harrow diff` is to do.
namespace harrow::diff {

/// `plan` with each `auto` of `harrow diff SUBJECT` settled. `gpu` is -1 for none. Throws InputError.
DiffPlan settled(DiffPlan plan, const std::string& subject, int gpu);

/// The back ends of settled `plan`, probed. Throws InputError.
std::vector<BackendChoice> backends_for(const DiffPlan& plan, const std::string& subject, int gpu);

/// For `ops`, one row for each operator. For `models` and `grads`, one for each model or instance among the
/// inputs; or one of generated nets. Throws InputError.
std::vector<Instance> rows_for(const DiffPlan& plan, const std::string& subject);

}  // namespace harrow::diff
