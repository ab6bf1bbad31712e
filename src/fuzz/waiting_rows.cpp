#include "fuzz/waiting_rows.h"

#include <algorithm>
#include <cmath>

namespace harrow {

int round_of(const Row& row) {
  return row.served() < 1 ? 0 : 1 + std::ilogb(row.served());
}

void WaitingRows::drop_those_that_have_left() {
  const auto has_left = [&](const Entry& entry) {
    if (!entry.row->is_held()) release_files_of(*entry.row);
    return !entry.row->is_held();
  };
  if (std::erase_if(heap_, has_left) > 0) std::ranges::make_heap(heap_, std::less<>());
}

void WaitingRows::release_files_of(const Row& row) {
  const Instance& instance = instances_[row.index()];
  for (const std::string* file : {&instance.onnx_path, &instance.vnnlib_path}) {
    if (--uses_[*file] == 0) uses_.erase(*file);
  }
}

void WaitingRows::push(Row& row) {
  heap_.push_back({round_of(row), arrivals_++, &row});
  std::ranges::push_heap(heap_, std::less<>());
  ++uses_[instances_[row.index()].onnx_path];
  ++uses_[instances_[row.index()].vnnlib_path];
}

void WaitingRows::list(std::vector<Priority*>& priorities) const {
  for (const Entry& entry : heap_) {
    if (!entry.row->is_done()) priorities.push_back(&entry.row->priority);
  }
}

void WaitingRows::reorder() {
  for (Entry& entry : heap_) entry.round = round_of(*entry.row);
  std::ranges::make_heap(heap_, std::less<>());
}

std::vector<Row*> WaitingRows::take(const std::function<bool(const Row&)>& fits) {
  std::vector<Row*> rows;
  while (!heap_.empty() && (fits(*heap_.front().row) || rows.empty())) {
    release_files_of(*rows.emplace_back(heap_.front().row));
    std::ranges::pop_heap(heap_, std::less<>());
    heap_.pop_back();
  }
  return rows;
}

}  // namespace harrow
