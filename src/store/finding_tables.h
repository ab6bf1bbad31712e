#pragma once

#include <map>
#include <string>

#include "records/contents.h"

namespace harrow {

/// What `harrow minimize` has made, by the id of the violation that it started from.
std::map<std::uint64_t, const Finding*> minimized_by_parent(const Contents& contents);

/// The violations, the most severe first: those that passed a defence, then the smallest perturbation that is
/// known to do, then the largest margin.
std::string findings_csv(const Contents& contents);

/// For each source and each target, the share of the specs that reached it. Empty if the run had no targets.
std::string targets_csv(const Contents& contents);

}  // namespace harrow
