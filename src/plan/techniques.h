#pragma once

#include <string>
#include <vector>

namespace harrow {

/// The parts of the search that `--without` switches off. docs/search.md describes each.
struct Techniques {
  bool smoothing = true;
  bool blending = true;
  bool pacing = true;
  bool elites = true;
  bool splicing = true;
  bool widening = true;
  bool tuning = true;
  bool priorities = true;
  bool grouping = true;
  bool exchange = true;
  bool coarse = true;

  /// All but `names`. Throws InputError for an unknown one.
  static Techniques without(const std::vector<std::string>& names);
};

}  // namespace harrow
