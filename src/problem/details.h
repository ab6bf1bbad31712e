#pragma once

#include <vector>

#include "harrow/store.h"
#include "problem/domain.h"
#include "problem/oracle.h"

// A finding's details, which docs/store.md lists.
namespace harrow {

/// For `inputs` that have passed the oracle.
std::vector<Tensor> details_of(const Domain& domain, const Oracle& oracle, std::span<const Tensor> inputs,
                               const Transform& transform, const Options& options);

Transform transform_of(const Finding& finding);

}  // namespace harrow
