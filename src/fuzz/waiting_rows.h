#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "search/row.h"
#include "spec/instances.h"

namespace harrow {

/// Rows are served in rounds. A row that has never been searched is in round 0, and it reaches the next each
/// time Row::served() doubles.
int round_of(const Row& row);

/// The rows that a rank is to search but that are not open. Those of the earliest round come first, and then
/// those that were pushed first.
class WaitingRows {
 public:
  /// `instances` must outlive this.
  explicit WaitingRows(std::span<const Instance> instances) : instances_(instances) {}

  [[nodiscard]] bool empty() const { return heap_.empty(); }
  [[nodiscard]] size_t size() const { return heap_.size(); }
  /// That of the next row; there must be one.
  [[nodiscard]] int round() const { return heap_.front().round; }
  /// Whether a waiting row names this model or spec, so that it is worth keeping.
  [[nodiscard]] bool wants(const std::string& file) const { return uses_.contains(file); }

  void drop_those_that_have_left();
  void push(Row& row);

  /// Adds them all to `priorities`. Call reorder() when those have changed.
  void list(std::vector<Priority*>& priorities) const;
  void reorder();

  /// Takes the next row, and more for as long as `fits` agrees. It is asked of each, the first too.
  std::vector<Row*> take(const std::function<bool(const Row&)>& fits);

 private:
  struct Entry {
    int round;
    std::int64_t arrival;
    Row* row;

    bool operator<(const Entry& other) const {
      return std::tie(round, arrival) > std::tie(other.round, other.arrival);
    }
  };

  void release_files_of(const Row& row);

  std::span<const Instance> instances_;
  std::vector<Entry> heap_;
  std::int64_t arrivals_ = 0;
  std::map<std::string, int> uses_;
};

}  // namespace harrow
