#pragma once

#include <optional>
#include <set>
#include <vector>

#include "model/forest.h"
#include "spec/spec.h"

namespace harrow {

/// A comparison, made linear in a forest's sums and its inputs. Their total is its *slack*. The comparison
/// fails where the slack is below 0, whatever the rounding.
struct Condition {
  LeafSum leaves;
  std::vector<Term> inputs;
  /// It surely holds where the slack is above this. That is infinite where more slack is only a guide.
  double doubt = 0;
  /// Empty if the slack decides the comparison but for rounding. Else all the sums that do.
  std::set<int> deciding_sums;
};

/// Nothing for a comparison with a product of variables, or with an output of no known curve. Where
/// `labels_decide`, two outputs that are rounded to one value are no tie.
std::optional<Condition> condition_of(const Comparison& comparison, const Forest& forest, bool labels_decide);

}  // namespace harrow
