#pragma once

#include <filesystem>

#include "campaign/attempt.h"
#include "campaign/budget.h"
#include "coverage/profile.h"
#include "engine/choice.h"

namespace harrow {

/// Throws InputError.
Profiles read_profiles(const std::filesystem::path& file);

/// Collective. For a run that was given none: those of its earlier attempts, or else new ones from its own
/// rows, which are then kept in its folder. If the run must end first, they are partial, and not kept.
Profiles own_profiles(Cluster& cluster, const Attempt& attempt, std::span<const Instance> instances,
                      const Plan& plan, const Hardware& hardware, const Budget& budget);

}  // namespace harrow
