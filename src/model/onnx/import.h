#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/model.h"

namespace harrow {

struct Import {
  /// If there is an obstacle, only the nodes that could be lowered.
  Graph graph;
  std::string obstacle;
  /// The nodes that are outputs, or that something which could not be lowered reads.
  std::vector<int> observed;
  /// No output depends on them, so they were not looked at.
  bool has_idle_nodes = false;
};

/// Lowers the networks in one pass over their nodes, which settles every shape and constant.
Import import_networks(std::span<const Network> networks, int inputs);

}  // namespace harrow
