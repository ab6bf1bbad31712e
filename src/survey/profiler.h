#pragma once

#include "coverage/profile.h"
#include "survey/sampler.h"

namespace harrow {

/// Collective. A profile of each model, the same on all ranks and for any number of them. Goes by `threshold`
/// and `frequency`. With an `allowance`, it is from Sampler::for_some().
Profiles make_profiles(Sampler& sampler, const StrategyRule& rule,
                       const std::optional<Allowance>& allowance = {});

}  // namespace harrow
