#pragma once

#include <filesystem>

#include "campaign/attempt.h"
#include "campaign/budget.h"
#include "coverage/profile.h"
#include "engine/choice.h"
#include "problem/input_cache.h"

namespace harrow {

/// Collective. Rank 0 alone reads the file. Throws InputError.
Profiles read_profiles(Cluster& cluster, const std::filesystem::path& file);

/// Collective. For a run that was given none: those of its earlier attempts, or else new ones from its own
/// rows within a share of its budget, which are then kept in its folder. If the run must end first, or a
/// model was left out, they are not kept.
Profiles own_profiles(Cluster& cluster, const Attempt& attempt, std::span<const Instance> instances,
                      const Plan& plan, const Hardware& hardware, const Budget& budget,
                      const std::shared_ptr<InputCache>& files);

}  // namespace harrow
