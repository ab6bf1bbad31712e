#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "search/row.h"

namespace harrow {

/// Rows in the order of their turns: first the one that has had least for its priority.
class RowQueue {
 public:
  /// Takes those of `rows` that `belongs` accepts.
  template <typename Predicate>
  void assign(std::span<Row* const> rows, const Predicate& belongs) {
    rows_ = rows;
    heap_.clear();
    for (size_t place = 0; place < rows.size(); ++place) {
      if (belongs(*rows[place])) heap_.emplace_back(rows[place]->priority.served(), place);
    }
    std::ranges::make_heap(heap_, std::greater());
  }

  [[nodiscard]] bool empty() const { return heap_.empty(); }

  /// The queue must not be empty. A row may have been served since it was queued.
  Row& front() {
    while (heap_.front().first != rows_[heap_.front().second]->priority.served()) {
      std::ranges::pop_heap(heap_, std::greater());
      heap_.back().first = rows_[heap_.back().second]->priority.served();
      std::ranges::push_heap(heap_, std::greater());
    }
    return *rows_[heap_.front().second];
  }

 private:
  std::span<Row* const> rows_;
  /// Priority::served(), and the row's place.
  std::vector<std::pair<double, size_t>> heap_;
};

}  // namespace harrow
