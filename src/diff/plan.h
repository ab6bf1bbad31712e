#pragma once

#include <string>
#include <vector>

#include "diff/backends/backend_choice.h"
#include "spec/instances.h"

// What a run of `harrow diff` is to do.
namespace harrow::diff {

/// `options` with each `auto` of `harrow diff SUBJECT` settled. `gpu` is -1 for none. Throws InputError.
DiffOptions settled(DiffOptions options, const std::string& subject, int gpu);

/// The back ends of settled `options`, probed. Throws InputError.
std::vector<BackendChoice> backends_for(const DiffOptions& options, const std::string& subject, int gpu);

/// For `ops`, one row for each operator. For `models` and `grads`, one for each model or instance among the
/// inputs; or one of generated nets. Throws InputError.
std::vector<Instance> rows_for(const DiffOptions& options, const std::string& subject);

}  // namespace harrow::diff
