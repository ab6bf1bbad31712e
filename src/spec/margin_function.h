#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "spec/margin_view.h"
#include "spec/task_margin.h"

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
  /// Unless null, the margin is at most this one. The host reads it, so it is no part of the view.
  std::shared_ptr<const TaskMargin> task;

  void clear() {
    terms.clear();
    rows.clear();
    alternative_ends.clear();
    disjuncts.clear();
    task.reset();
  }

  [[nodiscard]] MarginView view() const {
    return {terms.data(), rows.data(), alternative_ends.data(), static_cast<int>(alternative_ends.size())};
  }
  template <typename Value>
  [[nodiscard]] Reading read(const Value& value, std::span<float> task_slopes = {}) const {
    Reading reading = view().read(value);
    if (!task) return reading;
    std::vector<double> outputs(task->outputs);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = value(Term{false, static_cast<int>(i), 1});
    reading.margin = std::min(reading.margin, static_cast<float>(task->read(outputs, task_slopes)));
    return reading;
  }
};

}  // namespace harrow
