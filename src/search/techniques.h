#pragma once

#include <string_view>

namespace harrow {

/// The parts of the search that the benchmark's ablation switches off. docs/search.md describes each.
struct Techniques {
  bool smoothing = true;
  bool blending = true;
  bool pacing = true;
  bool elites = true;
  bool tuning = true;
  bool priorities = true;
  bool grouping = true;
  bool exchange = true;
  bool bfloat16 = true;

  /// All but `names`, which commas separate. Throws InputError for an unknown one.
  static Techniques without(std::string_view names);
  /// All but those in HARROW_WITHOUT.
  static Techniques from_environment();
};

}  // namespace harrow
