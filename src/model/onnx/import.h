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
  Uses uses;
  /// No output depends on them, so they were not looked at.
  bool has_idle_nodes = false;
};

/// Lowers the networks in one pass over their nodes, which settles every shape and constant. See Model for
/// the other arguments.
Import import_networks(std::span<const Network> networks, std::span<const ElementType> input_types,
                       std::span<const std::string> strings, bool gaps = false);

}  // namespace harrow
