#pragma once

#include <functional>

#include "cluster/cluster.h"

namespace harrow::cli {

/// Runs `command`, and turns what it throws into an exit status and a message.
int reporting_failures(const std::function<int()>& command);

/// Runs `command` on every rank of the launch. Rank 0 reports what all ranks throw together, and no rank ends
/// before it has, since a launcher kills the others when one exits with a non-zero status.
int on_all_ranks(const std::function<int(Cluster&)>& command);

}  // namespace harrow::cli
