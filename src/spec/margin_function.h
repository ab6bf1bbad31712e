#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "spec/margin_view.h"

namespace harrow {

/// The output layer of one lane: alternatives, each an `and` of sparse polynomial rows. A row is met when it
/// is at least 0. The margin is the best alternative's lowest row.
struct MarginFunction {
  static constexpr float kUnreachable = -std::numeric_limits<float>::infinity();

  using Term = MarginView::Term;
  using Row = MarginView::Row;
  using Reading = MarginView::Reading;

  std::vector<Term> terms;
  std::vector<Row> rows;
  /// Where each alternative's rows end. None is empty.
  std::vector<int> alternative_ends;
  /// The number of the disjunct that each alternative stands for. It may be empty.
  std::vector<std::int64_t> disjuncts;

  void clear() {
    terms.clear();
    rows.clear();
    alternative_ends.clear();
    disjuncts.clear();
  }

  [[nodiscard]] MarginView view() const {
    return {terms.data(), rows.data(), alternative_ends.data(), static_cast<int>(alternative_ends.size())};
  }
  template <typename Value>
  [[nodiscard]] Reading read(const Value& value) const {
    return view().read(value);
  }
};

}  // namespace harrow
