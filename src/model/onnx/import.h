#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/model.h"

namespace harrow {

struct Import {
  /// If there is an obstacle, only the nodes that could be lowered. No engine can run one with Uses::trees.
  Graph graph;
  std::string obstacle;
  Uses uses;
  /// No output depends on them, so they were not looked at.
  bool has_idle_nodes = false;
  /// A label decides, and may be another than that of the best score.
  bool has_own_label = false;
};

/// Lowers the networks in one pass over their nodes, which settles every shape and constant. See Model for
/// the other arguments. Throws InputError for trees that are no trees.
Import import_networks(std::span<const Network> networks, std::span<const ElementType> input_types,
                       std::span<const std::string> strings, bool gaps = false);

}  // namespace harrow
