#pragma once

#include "cluster/cluster.h"

namespace harrow::testing {

/// The ranks that run this test program. All of them run every test.
Cluster& world();

}  // namespace harrow::testing
